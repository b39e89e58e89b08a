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

// paimonProcedures leave compaction and the expiry of snapshots to Paimon's writers, which do both by themselves.
var paimonProcedures = map[string]func(*job) error{
	"apply_lifecycle":     (*job).paimonLifecycle,
	"partition_stats":     (*job).paimonPartitionStats,
	"remove_orphan_files": (*job).removeOrphanFiles,
	"table_health":        (*job).paimonHealth,
}

func (j *job) runOnPaimon(procedure string) error {
	run, ok := paimonProcedures[procedure]
	if !ok {
		return sqlerr.New(sqlerr.NotSupported, "%s is a Paimon table, which Paimon's own writers compact and expire; lakesql runs %s on it",
			j.table.Name(), strings.Join(slices.Sorted(maps.Keys(paimonProcedures)), ", "))
	}
	return run(j)
}

// paimonLifecycle makes two commits, since Paimon's streaming readers must see a drop and not a move.
func (j *job) paimonLifecycle() error {
	return j.persist(func() error {
		if err := j.table.CheckPaimonCommit(); err != nil {
			return err
		}
		files, err := j.planLifecycle()
		if err != nil || j.dryRun {
			return err
		}
		copies, err := j.copyToCold(files[moveCold])
		if j.stage("committing", 0); err == nil && len(copies) > 0 {
			err = j.table.MovePaimonFiles(j.ctx, copies)
		}
		if err == nil && len(files[expire]) > 0 {
			err = j.table.DropPaimonPartitions(j.ctx, files[expire])
		}
		return err
	})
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
