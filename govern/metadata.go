package govern

import (
	"errors"
	"fmt"
	"slices"

	"lakesql/catalog"
)

func (j *job) rewriteManifests() error {
	return j.persist(func() error {
		tx, err := j.change(func(tx *catalog.Transaction) error {
			j.stage("rewriting manifests", 0)
			if err := tx.RewriteManifests(j.ctx, int(j.args.Int("spec_id", int64(j.table.SpecID()))), j.args.Texts("sort_by")); err != nil || !j.dryRun {
				return err
			}
			return j.listReplacedManifests(tx.Table())
		})
		if err == nil && !j.dryRun {
			j.addRow(tx.Count("manifests-replaced"), tx.Count("manifests-created"))
		}
		return err
	})
}

func (j *job) listReplacedManifests(staged *catalog.Table) error {
	before, err := j.table.Manifests(j.ctx, catalog.Version{})
	if err != nil {
		return err
	}
	after, err := staged.Manifests(j.ctx, catalog.Version{})
	for _, file := range before {
		if !slices.Contains(after, file) {
			j.addRow("rewrite manifest", file.URL, file.SizeBytes, fmt.Sprintf("%d manifests become %d", len(before), len(after)))
		}
	}
	return err
}

func (j *job) rollbackToSnapshot() error {
	target, err := j.table.Snapshot(j.version())
	if err != nil {
		return err
	}
	tx, err := j.change(func(tx *catalog.Transaction) error { return tx.RollbackTo(j.ctx, target.ID) })
	if err != nil {
		return err
	}
	base := tx.Base()
	previous, err := base.Snapshot(catalog.Version{})
	if err == nil && !j.dryRun {
		j.addRow(previous.ID, target.ID)
	}
	for j.dryRun && err == nil && previous.ID != target.ID {
		j.addRow("undo snapshot", fmt.Sprint(previous.ID), nil, j.describeSnapshot(*previous))
		previous, err = base.Snapshot(catalog.Version{SnapshotID: &previous.ParentID})
	}
	return err
}

func (j *job) registerTable() error {
	file := j.args.Text("metadata_file")
	if err := j.checkLocations(file); err != nil {
		return err
	}
	table, err := j.Catalog.OpenIceberg(j.ctx, file)
	if err != nil {
		return err
	} else if err := j.checkLocations(table.Folders()...); err != nil {
		return err
	}
	snapshot, err := table.Snapshot(catalog.Version{})
	if err != nil {
		return err
	} else if !isInsideAny(table.MetadataFile(), table.Folders()) {
		j.warn("the metadata file lies outside the table's location %s, where its files will be looked for", table.Location())
	}
	totals, err := table.Partitions(j.ctx, catalog.Version{})
	if err != nil {
		return err
	}
	var rows, files int64
	for _, partition := range totals {
		rows, files = rows+partition.Rows, files+partition.Files
	}
	if j.dryRun {
		if _, err := j.Catalog.LoadTable(j.ctx, j.session.Table); err == nil {
			return fmt.Errorf("table %s: %w", j.session.Table, catalog.ErrTableExists)
		} else if !errors.Is(err, catalog.ErrNoTable) {
			return err
		}
		j.addRow("register table", table.MetadataFile(), nil, fmt.Sprintf("%d rows in %d files, as %s", rows, files, j.session.Table))
		return nil
	}
	if _, err := j.Catalog.RegisterTable(j.ctx, j.session.Table, table.MetadataFile()); err != nil {
		return err
	} else if snapshot == nil {
		j.addRow(nil, nil, nil)
	} else {
		j.addRow(snapshot.ID, rows, files)
	}
	return nil
}
