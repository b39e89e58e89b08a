package govern

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"lakesql/catalog"
	"lakesql/internal/memory"
	"lakesql/internal/sqlerr"
)

// paimonProcedures commit nothing. Paimon compacts and expires by itself, and a
// commit of ours could be overwritten by its writers on an object store.
var paimonProcedures = map[string]func(*job) error{
	"partition_stats":     (*job).paimonPartitionStats,
	"remove_orphan_files": (*job).removeOrphanFiles,
	"table_health":        (*job).paimonHealth,
}

func (j *job) runOnPaimon(procedure string) error {
	run, ok := paimonProcedures[procedure]
	if !ok {
		return sqlerr.New(sqlerr.NotSupported, "%s is a Paimon table, to which only Paimon's own writers can safely commit; lakesql runs %s on it",
			j.table.Name(), strings.Join(slices.Sorted(maps.Keys(paimonProcedures)), ", "))
	}
	return run(j)
}

func (j *job) paimonPartitionStats() error {
	return j.persist(func() error { return j.listPartitions(j.table, j.version()) })
}

// healthyPaimonFiles is how many files a partition may have beyond those that its size calls for.
const healthyPaimonFiles = 50

func (j *job) paimonHealth() error {
	return j.persist(func() error {
		totals, err := j.table.Partitions(j.ctx, catalog.Version{})
		if err != nil {
			return err
		}
		const usualFileBytes = 128 << 20
		var files, sizeBytes, crowded int64
		for _, p := range totals {
			if files, sizeBytes = files+p.Files, sizeBytes+p.SizeBytes; p.Files > p.SizeBytes/usualFileBytes+healthyPaimonFiles {
				crowded++
			}
		}
		c := checkup{job: j}
		c.report("small_files", crowded > 0, float64(crowded),
			fmt.Sprintf("%d of %d partitions have many small files, which Paimon's compact merges; %d files hold %s", crowded, len(totals), files, memory.FormatBytes(sizeBytes)))
		snapshots, err := j.table.Inspect(j.ctx, "snapshots", catalog.Version{})
		c.report("snapshots", false, float64(len(snapshots.Values)), "Paimon's writers expire them")
		return err
	})
}
