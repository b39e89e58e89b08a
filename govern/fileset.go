package govern

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"slices"
	"time"

	"lakesql/catalog"
	"lakesql/govern/internal/lifecycle"
	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/storage"
)

const (
	filesetRound    = 256
	readersPatience = 10 * time.Minute
)

var errDryRun = errors.New("it is a dry run")

func (j *job) createFileset() error {
	err := j.Catalog.CreateFileset(j.ctx, j.session.Table, j.args.Text("location"), j.args.Pairs("properties"), j.args.Flag("replace", false), func(fileset *catalog.Table) error {
		j.table = fileset
		if err := j.checkLocations(fileset.Folders()...); err != nil {
			return err
		} else if err := j.checkHoldsNoTable(); err != nil {
			return err
		} else if err := CheckProperties(fileset); err != nil {
			return err
		} else if _, err := lifecycle.Of(fileset); err != nil && lifecycle.HasPolicy(fileset) {
			return err
		} else if j.dryRun {
			j.addRow("create fileset", fileset.Location(), nil, nil)
			return errDryRun
		}
		j.addRow(fileset.Location())
		return nil
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

// checkHoldsNoTable keeps a fileset's lifecycle away from the files of tables, and their cleaning away from its files.
func (j *job) checkHoldsNoTable() error {
	tables, err := j.Catalog.Neighbours(j.ctx, j.table)
	for _, other := range tables {
		if !other.IsFileset() {
			return fmt.Errorf("the fileset %s can't share a folder with the table %s", j.table.Name(), other.Name())
		} else if lifecycle.HasPolicy(j.table) {
			return fmt.Errorf("the fileset %s can't have a lifecycle, since it holds the files of the fileset %s", j.table.Name(), other.Name())
		}
	}
	return err
}

func (j *job) runOnFileset(procedure string) error {
	if procedure != "apply_lifecycle" {
		return sqlerr.New(sqlerr.NotSupported, "%s is a fileset, on which only apply_lifecycle runs", j.table.Name())
	}
	policy, err := lifecycle.Of(j.table)
	if err != nil {
		return err
	} else if err := checkGarbageCollection(j.table); err != nil {
		return err
	} else if err := j.checkHoldsNoTable(); err != nil {
		return err
	}
	j.stage("listing", 0)
	files, err := j.table.FilesetFiles(j.ctx)
	if err != nil {
		return err
	}
	fates := j.planFileset(policy, files)
	if j.dryRun {
		return nil
	}
	return j.carryOut(fates)
}

// carryOut works in rounds, so that what a run has done is kept if it stops.
func (j *job) carryOut(fates map[fate][]catalog.FilesetFile) error {
	var copiedBytes int64
	for _, file := range fates[moveCold] {
		copiedBytes += file.SizeBytes
	}
	advance := j.stage("moving and deleting", 2*copiedBytes)
	for round := range slices.Chunk(fates[expire], filesetRound) {
		if err := j.evict(round, make([]string, len(round))); err != nil {
			return err
		}
	}
	if len(fates[moveCold]) > 0 {
		if err := j.table.RecordColdFolder(j.ctx); err != nil {
			return err
		}
	}
	for round := range slices.Chunk(fates[moveCold], filesetRound) {
		copies := plan.Map(round, j.table.FilesetColdURL)
		err := j.inParallel(len(round), concurrentCopies, func(ctx context.Context, i int) error {
			return j.copyFile(ctx, round[i].Object, copies[i], advance)
		})
		if err == nil {
			err = j.evict(round, copies)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// evict removes files once the queries that are reading them have ended, if the fileset's lifecycle is still the one that was planned with.
func (j *job) evict(files []catalog.FilesetFile, copies []string) error {
	waiting, stop := context.WithTimeoutCause(j.ctx, readersPatience, errors.New("queries are still reading the files, which are left for the next run"))
	defer stop()
	return j.table.EvictFromFileset(waiting, files, copies, func() error {
		if current, err := j.current(); err != nil {
			return err
		} else if !maps.Equal(current.Properties(), j.table.Properties()) {
			return fmt.Errorf("the properties of the fileset %s were changed meanwhile: run it again", current.Name())
		}
		return j.inParallel(len(files), concurrentDeletes, func(ctx context.Context, i int) error { return j.removeFromFileset(ctx, files[i], copies[i]) })
	})
}

// planFileset decides the fate of each file that is old enough, and lists it in the result.
func (j *job) planFileset(policy *lifecycle.Policy, files []catalog.FilesetFile) map[fate][]catalog.FilesetFile {
	now, undated, fates := time.Now(), 0, map[fate][]catalog.FilesetFile{}
	owns, linked := j.table.FilesetOwns(), 0
	for _, file := range files {
		end, hasEnd := policy.FileEnd(file)
		isOlder := func(age *time.Duration) bool { return age != nil && !end.After(now.Add(-*age)) }
		chosen := expire
		switch {
		case !owns(file):
			linked++
			continue
		case !hasEnd:
			undated++
			continue
		case !mayBeOrphan("/" + path.Base(file.Path)):
			continue // such as the embedded catalog
		case isOlder(policy.ExpireAfter):
		case isOlder(policy.ColdAfter) && !file.IsCold:
			chosen = moveCold
		default:
			continue
		}
		fates[chosen] = append(fates[chosen], file)
		j.addRow(file.Path, string(chosen), 1, nil, file.SizeBytes)
	}
	if undated > 0 {
		j.warn("%d files lie in no dated folder, and have no age", undated)
	}
	if linked > 0 {
		j.warn("%d files lie behind links that lead out of the fileset, and are left alone", linked)
	}
	return fates
}

// removeFromFileset deletes a file unless it was written again since it was listed. Its copy, if it has one, takes its place.
func (j *job) removeFromFileset(ctx context.Context, file catalog.FilesetFile, copyURL string) error {
	current, err := j.Store.Stat(ctx, file.URL)
	if errors.Is(err, storage.ErrNotFound) || err == nil && current.Version != file.Version {
		j.warn("%s changed meanwhile, and is left for the next run", file.URL)
		return nil
	} else if err != nil {
		return err
	}
	// The hidden copies go first, or one would come to light.
	hidden := file.Hidden
	if copyURL != "" {
		hidden = file.OlderCopies()
	}
	if err := j.Store.Delete(ctx, hidden...); err != nil {
		return err
	} else if err := j.Store.Delete(ctx, file.URL); err != nil {
		return err
	}
	slog.Info("a fileset's lifecycle removed a file", "fileset", j.table.Name(), "url", file.URL, "bytes", file.SizeBytes, "copy", copyURL)
	return nil
}
