package inspect

import (
	"context"
	"maps"
	"slices"
	"strings"

	"lakesql/catalog/internal/metadata"
)

func snapshots(_ context.Context, source Source) (rows []row, err error) {
	for _, s := range source.Metadata.Snapshots {
		var summary members
		for _, key := range slices.Sorted(maps.Keys(s.Summary)) {
			if key != "operation" {
				summary.add(key, quote(s.Summary[key]))
			}
		}
		rows = append(rows, row{s.TimestampMillis, s.ID, s.ParentID, nullIf(s.Operation(), ""), nullIf(s.ManifestList, ""), summary.json()})
	}
	return rows, nil
}

func history(_ context.Context, source Source) (rows []row, err error) {
	table, isAncestor := source.Metadata, map[int64]bool{}
	for s := range table.Ancestors(table.Head(metadata.MainBranch)) {
		isAncestor[s.ID] = true
	}
	for _, entry := range table.SnapshotLog {
		var parentID *int64
		if s := table.SnapshotByID(entry.SnapshotID); s != nil {
			parentID = s.ParentID
		}
		rows = append(rows, row{entry.TimestampMillis, entry.SnapshotID, parentID, isAncestor[entry.SnapshotID]})
	}
	return rows, nil
}

func refs(_ context.Context, source Source) (rows []row, err error) {
	for _, name := range slices.Sorted(maps.Keys(source.Metadata.Refs)) {
		ref := source.Metadata.Refs[name]
		rows = append(rows, row{
			name, strings.ToUpper(ref.Type), ref.SnapshotID,
			nullIf(ref.MaxRefAgeMillis, 0), nullIf(int64(ref.MinSnapshots), 0), nullIf(ref.MaxSnapshotAgeMillis, 0),
		})
	}
	return rows, nil
}

func properties(_ context.Context, source Source) (rows []row, err error) {
	for _, key := range slices.Sorted(maps.Keys(source.Metadata.Properties)) {
		rows = append(rows, row{key, source.Metadata.Properties[key]})
	}
	return rows, nil
}
