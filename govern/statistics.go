package govern

import (
	"fmt"
	"slices"
	"strings"

	"lakesql/catalog"
	"lakesql/govern/internal/argument"
	"lakesql/govern/internal/rows"
	"lakesql/govern/internal/theta"
	"lakesql/internal/lake"
	"lakesql/internal/plan"
	"lakesql/internal/transform"
	"lakesql/internal/vector"
)

func (j *job) isPartitioned() bool {
	return len(j.table.PartitionFields(j.table.SpecID())) > 0 || j.table.SpecID() > 0
}

func (j *job) writePartitionStatistics() (table *catalog.Table, url string, err error) {
	j.stage("counting", 0)
	tx, err := j.change(func(tx *catalog.Transaction) (err error) {
		url, err = tx.WritePartitionStatistics(j.ctx, j.version())
		return err
	})
	if err != nil {
		return nil, "", err
	}
	return tx.Table(), url, nil
}

// partitionStats still answers for a table that can have no statistics file.
func (j *job) partitionStats() error {
	return j.persist(func() error {
		snapshot, err := j.table.Snapshot(j.version())
		if snapshot == nil {
			return err
		}
		table := j.table
		if j.isPartitioned() && !j.dryRun {
			if table, _, err = j.writePartitionStatistics(); err != nil {
				return err
			}
		}
		return j.listPartitions(table, catalog.Version{SnapshotID: &snapshot.ID})
	})
}

func (j *job) listPartitions(table *catalog.Table, version catalog.Version) error {
	totals, err := table.Partitions(j.ctx, version)
	for _, p := range totals {
		j.addRow(nullIfZero(p.Name), p.SpecID, p.Rows, p.Files, p.SizeBytes, p.PositionDeletes, p.PositionDeleteFiles+p.DeletionVectors,
			p.EqualityDeletes, p.EqualityDeleteFiles, p.UpdatedAt, nullIfZero(p.UpdatedBy))
	}
	return err
}

func (j *job) computePartitionStats() error {
	if !j.isPartitioned() {
		return fmt.Errorf("the table %s isn't partitioned, so it has no partition statistics", j.table.Name())
	}
	return j.persist(func() error {
		snapshot, err := j.table.Snapshot(j.version())
		if snapshot == nil {
			return err
		} else if j.dryRun {
			j.addRow("write partition statistics", fmt.Sprint(snapshot.ID), nil, j.describeSnapshot(*snapshot))
			return nil
		}
		_, url, err := j.writePartitionStatistics()
		j.addRow(url)
		return err
	})
}

func (j *job) computeTableStats() error {
	return j.persist(func() error {
		snapshot, err := j.table.Snapshot(j.version())
		if snapshot == nil {
			return err
		}
		table, err := j.table.Read(j.version())
		if err != nil {
			return err
		}
		columns, err := j.columnsToSketch(table.Columns())
		if err != nil || j.dryRun {
			for _, i := range columns {
				j.addRow("count distinct values", table.Columns()[i].Name, nil, fmt.Sprintf("in snapshot %d", snapshot.ID))
			}
			return err
		}
		sketches, err := j.sketch(table, columns)
		if err != nil {
			return err
		}
		_, err = j.change(func(tx *catalog.Transaction) error {
			url, err := tx.SetStatistics(j.ctx, snapshot.ID, sketches)
			j.addRow(url)
			return err
		})
		return err
	})
}

func (j *job) columnsToSketch(columns []lake.Column) (chosen []int, err error) {
	for i, column := range columns {
		if !j.args.Has("columns") && len(column.Children) == 0 {
			chosen = append(chosen, i)
		}
	}
	for _, name := range j.args.Texts("columns") {
		i := slices.IndexFunc(columns, func(column lake.Column) bool { return strings.EqualFold(column.Name, name) })
		if i < 0 {
			return nil, argument.Errorf("%q isn't one of the columns %q", name, plan.Map(columns, func(column lake.Column) string { return column.Name }))
		} else if len(columns[i].Children) > 0 {
			return nil, argument.Errorf("the column %q is nested, and its distinct values can't be counted", name)
		} else if !slices.Contains(chosen, i) {
			chosen = append(chosen, i)
		}
	}
	if len(chosen) == 0 {
		return nil, argument.Errorf("there is no column whose distinct values could be counted")
	}
	return chosen, nil
}

func (j *job) sketch(table lake.Table, chosen []int) (sketches []catalog.Sketch, err error) {
	statistics, err := table.Statistics(j.ctx)
	if err != nil {
		return nil, err
	}
	q, advance := rows.Scan(table), j.stage("counting", int64(statistics.Rows))
	columns := plan.Map(chosen, func(i int) lake.Column { return table.Columns()[i] })
	parts := rows.Watch(q, plan.Map(chosen, func(i int) plan.Column { return q.Columns[i] }), func() *sketcher {
		return &sketcher{columns: columns, sketches: plan.Map(chosen, func(int) *theta.Sketch { return theta.New() }), advance: advance}
	})
	if err := q.Drain(j.ctx, j.Engine); err != nil {
		return nil, err
	}
	for i, column := range columns {
		all := theta.New()
		for _, part := range *parts {
			all.Merge(part.sketches[i])
		}
		sketches = append(sketches, catalog.Sketch{FieldID: column.FieldID, Distinct: all.Estimate(), Data: all.Bytes()})
	}
	return sketches, nil
}

// sketcher is one worker's sketches.
type sketcher struct {
	columns  []lake.Column
	sketches []*theta.Sketch
	advance  func(int64)
	value    []byte
}

func (s *sketcher) Watch(vectors []*vector.Vector) {
	for i, v := range vectors {
		for row := range v.Len {
			if !v.IsNull(row) {
				s.value = transform.AppendStored(s.value[:0], &s.columns[i], v, row)
				s.sketches[i].Add(s.value)
			}
		}
	}
	s.advance(int64(vectors[0].Len))
}
