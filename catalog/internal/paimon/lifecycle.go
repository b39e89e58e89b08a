package paimon

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"

	"lakesql/catalog/internal/commit"
	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/metastore"
	files "lakesql/catalog/internal/snapshot"
	"lakesql/internal/sqlerr"
)

// coldPrefix starts the name of the folder that holds one cold copy.
const coldPrefix = "moved-"

// ColdURL returns an unused URL for a copy of a data file. The copy keeps the
// name, by which deletion vectors find it, in a folder of its own, since Paimon
// passes over a path that it has once seen deleted.
func ColdURL(coldFolder string, file *files.File) string {
	url := coldFolder
	for part := range strings.SplitSeq(file.PartitionName, "/") {
		key, value, _ := strings.Cut(part, "=")
		url += "/" + fileio.SafeSegment(key) + "=" + fileio.SafeSegment(value)
	}
	return url + "/" + coldPrefix + rand.Text()[:16] + "/" + fileio.Base(file.URL)
}

// coldKey tells apart the copies of one file, however their store is spelled.
func coldKey(url string) string { return fileio.Base(fileio.Parent(url)) + "/" + fileio.Base(url) }

// CheckCommit returns why lakesql can't commit snapshots to the table, if it can't.
func (t *Table) CheckCommit() error {
	if err := t.checkStore(); err != nil {
		return err
	}
	options := t.main.schema.Options
	// Under each of these, Paimon's writers do more in a commit than to change the table's files.
	for _, key := range []string{"commit.callbacks", "metadata.iceberg.storage", "metastore.partitioned-table", "chain-table.enabled", "data-evolution.enabled"} {
		if value := strings.ToLower(options[key]); value != "" && value != "false" && value != "disabled" {
			return sqlerr.New(sqlerr.NotSupported, "it is a Paimon table with the option %s, which only commits by Flink or Spark honour", key)
		}
	}
	if head := t.main.head; head != nil && head.Version > snapshotVersion {
		return unsupported("snapshots of version %d in commits", head.Version)
	}
	return nil
}

// DropPartitions commits a snapshot without the partitions of some files, as Paimon's own expiry does.
func (t *Table) DropPartitions(ctx context.Context, expired []*files.File) error {
	isDropped := map[string]bool{}
	for _, file := range expired {
		isDropped[file.PartitionKey] = true
	}
	_, err := t.commit(ctx, change{kind: "OVERWRITE", dropped: isDropped, fate: func(e *entry) (string, bool) { return "", isDropped[e.partitionKey()] }})
	return err
}

// MoveFiles commits a snapshot in which copies stand for some files. The copies
// become its own: it deletes those whose files have gone meanwhile, and all if it surely failed.
func (t *Table) MoveFiles(ctx context.Context, copies map[*files.File]string) error {
	byName := map[string]*files.File{}
	for file := range copies {
		byName[fileio.Base(file.URL)] = file
	}
	// Streaming readers pass over a compaction, which changes no row.
	edits, err := t.commit(ctx, change{kind: "COMPACT", fate: func(e *entry) (string, bool) {
		file := byName[e.File.Name]
		if file == nil || e.File.ExternalPath != "" && e.File.ExternalPath != file.URL || !slices.Equal(e.File.ExtraFiles, file.Companions) {
			return "", false
		}
		return copies[file], true
	}})
	if errors.Is(err, commit.ErrOutcomeUnknown) {
		return err
	}
	unused := maps.Clone(copies)
	for _, edit := range edits {
		delete(unused, byName[edit.name])
	}
	for file, url := range unused {
		metastore.Discard(ctx, t.io, file.URLsAt(url)...)
	}
	return err
}
