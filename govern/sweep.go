package govern

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lakesql/catalog"
	"lakesql/internal/plan"
)

const (
	// deleteBatch is the most that one request to S3 deletes.
	deleteBatch       = 1000
	concurrentDeletes = 8
)

// sweep is the one way in which maintenance deletes files that were committed, or may have been.
type sweep struct {
	*job
	// theirs are the files that other tables need, and theirFolders the folders of others that lie in ours.
	theirs       map[string]catalog.StoredFile
	theirFolders []string
	// ours are the files that the version checked needs.
	ours    map[string]catalog.StoredFile
	checked *catalog.Table
}

func checkGarbageCollection(table *catalog.Table) error {
	if enabled, isSet := table.Properties()["gc.enabled"]; isSet && !strings.EqualFold(enabled, "true") {
		return fmt.Errorf("table %s: its property gc.enabled is false, so its files may not be deleted", table.Name())
	}
	return nil
}

// newSweep learns what the catalogs' other tables have in this one's folders.
func (j *job) newSweep() (*sweep, error) {
	j.stage("looking for tables that share its folders", 0)
	s := &sweep{job: j, theirs: map[string]catalog.StoredFile{}}
	neighbours, err := j.Catalog.Neighbours(j.ctx, j.table)
	for i := 0; err == nil && i < len(neighbours); i++ {
		err = s.spare(neighbours[i])
	}
	return s, err
}

// spare keeps the sweep away from another table's files.
func (s *sweep) spare(other *catalog.Table) error {
	own := s.table.Folders()
	for _, folder := range other.Folders() {
		holdsOwn := func(ours string) bool { return catalog.IsInside(ours+"/file", folder) }
		if isInsideAny(folder, own) && !slices.ContainsFunc(own, holdsOwn) {
			s.theirFolders = append(s.theirFolders, folder)
		}
	}
	needed, err := other.Reachable(s.ctx)
	if err != nil {
		return fmt.Errorf("no file was deleted, since the table at %s shares a folder with this one and can't be read: %w", other.MetadataFile(), err)
	}
	maps.Copy(s.theirs, needed)
	return nil
}

func isInsideAny(url string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return catalog.IsInside(url, folder) })
}

// check makes a version the one whose files must stay.
func (s *sweep) check(table *catalog.Table) error {
	if s.checked != nil && table.MetadataFile() == s.checked.MetadataFile() {
		return nil
	} else if err := checkGarbageCollection(table); err != nil {
		return err
	}
	ours, err := table.Reachable(s.ctx)
	if err == nil {
		s.ours, s.checked = ours, table
	}
	return err
}

// checkCurrent is check for the table's newest version.
func (s *sweep) checkCurrent() error {
	return s.persist(func() error {
		table, err := s.current()
		if err != nil {
			return err
		}
		s.table = table
		return s.check(table)
	})
}

// deletable returns those of some files that are the table's own, and that no table needs.
func (s *sweep) deletable(files []catalog.StoredFile) []catalog.StoredFile {
	own := s.checked.Folders()
	return slices.DeleteFunc(slices.Clone(files), func(file catalog.StoredFile) bool {
		key := catalog.NormalizeURL(file.URL)
		return s.ours[key].URL != "" || s.theirs[key].URL != "" || !isInsideAny(file.URL, own) || isInsideAny(file.URL, s.theirFolders)
	})
}

// delete deletes the files that are deletable just before their turn, and returns them.
func (s *sweep) delete(files []catalog.StoredFile) (deleted []catalog.StoredFile, err error) {
	advance, workers := s.stage("deleting", int64(len(files))), min(s.args.Int(maxConcurrentDeletes.Name, concurrentDeletes), 64)
	for round := range slices.Chunk(files, deleteBatch*int(workers)) {
		if err := s.checkCurrent(); err != nil {
			return nil, err
		}
		doomed := s.deletable(round)
		batches := slices.Collect(slices.Chunk(plan.Map(doomed, func(file catalog.StoredFile) string { return file.URL }), deleteBatch))
		err := s.inParallel(len(batches), workers, func(ctx context.Context, i int) error { return s.Store.Delete(ctx, batches[i]...) })
		if err != nil {
			return nil, err
		}
		deleted = append(deleted, doomed...)
		advance(int64(len(round)))
	}
	return deleted, nil
}
