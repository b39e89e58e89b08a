package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// walk goes through the runs of a merge together, one key at a time.
//
// Each batch that a run reads is copied to the stage, so that any version is
// just a row number there, which stays valid until compact.
type walk struct {
	ctx     context.Context
	options scan.Options
	merge   *lake.Merge
	// The stage has the wanted columns, those of Order, and then the stored ones: keys, sequence and kind.
	tableColumns []int
	storedOnly   []lake.Column
	stage, spare *vector.Batch
	// fileOf numbers the file of each row of the stage, over all runs.
	fileOf, spareFileOf []int32
	order, keys         []*vector.Vector

	cursors, tied []*cursor
	walked        int
	versions      []int32
	applied       []int32
}

// cursor is the rows of a run that are on the stage and still to come.
type cursor struct {
	row, end int32
	// files are those still to be read, and number is that of the first of them.
	files  []lake.File
	number int32
	source *source
}

func newWalk(ctx context.Context, options scan.Options, merge *lake.Merge, wanted []int) *walk {
	w := &walk{ctx: ctx, options: options, merge: merge, tableColumns: slices.Concat(wanted, merge.Order)}
	if len(merge.Keys) > 0 {
		w.storedOnly = append(slices.Clone(merge.Keys), merge.Sequence, merge.Kind)
	}
	var columnTypes []types.Type
	for _, column := range w.tableColumns {
		columnTypes = append(columnTypes, typeOf(options.Table, column))
	}
	for _, column := range w.storedOnly {
		columnTypes = append(columnTypes, column.Type)
	}
	w.stage, w.spare = vector.NewBatch(columnTypes, options.Memory), vector.NewBatch(columnTypes, options.Memory)
	w.findColumns()
	var number int32
	for _, run := range merge.Runs {
		w.cursors, number = append(w.cursors, &cursor{files: run, number: number}), number+int32(len(run))
	}
	return w
}

func (w *walk) findColumns() {
	count := len(w.tableColumns)
	w.order, w.keys = w.stage.Columns[count-len(w.merge.Order):count], w.stage.Columns[count:count+len(w.merge.Keys)]
}

func (w *walk) wanted(i int) *vector.Vector { return w.stage.Columns[i] }

func (w *walk) sequences() []int64 { return w.stage.Columns[len(w.stage.Columns)-2].I64 }

func (w *walk) kinds() []int64 { return w.stage.Columns[len(w.stage.Columns)-1].I64 }

func (w *walk) close() {
	for _, c := range w.cursors {
		c.source.close()
	}
	w.stage.Free()
	w.spare.Free()
}

// load puts a run's next batch on the stage, and reports whether there was one.
func (w *walk) load(c *cursor) bool {
	for ; len(c.files) > 0; c.files, c.number, c.source = c.files[1:], c.number+1, nil {
		if c.source == nil {
			c.source = openSource(w.ctx, w.options, c.files[0], w.tableColumns, w.storedOnly)
		}
		if batch := c.source.next(); batch != nil {
			c.row, c.end = int32(w.stage.Len), int32(w.stage.Len+batch.Len)
			w.stage.Append(batch)
			for range batch.Len {
				w.fileOf = append(w.fileOf, c.number)
			}
			return true
		}
		c.source.close()
	}
	return false
}

func (w *walk) compareKeys(a, b int32) int {
	for _, key := range w.keys {
		if key.Physical == types.I64 {
			if x, y := key.I64[a], key.I64[b]; x != y {
				return cmp.Compare(x, y)
			}
		} else if order := vector.CompareRows(key, int(a), key, int(b)); order != 0 {
			return order
		}
	}
	return 0
}

// next returns the versions of the next key, oldest first, or nil at the end.
func (w *walk) next() []int32 {
	w.tied, w.versions = w.tied[:0], w.versions[:0]
	for _, c := range w.cursors {
		if c.row == c.end && !w.load(c) {
			continue
		}
		order := 0
		if len(w.tied) > 0 {
			order = w.compareKeys(c.row, w.tied[0].row)
		}
		if order < 0 {
			w.tied = w.tied[:0]
		}
		if order <= 0 {
			w.tied = append(w.tied, c)
		}
	}
	if len(w.tied) == 0 {
		return nil
	}
	for _, c := range w.tied {
		w.takeKey(c)
	}
	if w.walked += len(w.versions); len(w.versions) > 1 {
		slices.SortStableFunc(w.versions, w.compareAges)
	}
	return w.versions
}

// takeKey moves a cursor past all of its versions of its present key.
func (w *walk) takeKey(c *cursor) {
	for order := 0; order == 0; {
		last := c.row
		w.versions = append(w.versions, last)
		if c.row++; len(w.keys) == 0 || c.row == c.end && !w.load(c) {
			return
		} else if order = w.compareKeys(last, c.row); order > 0 {
			sqlerr.Throw(fmt.Errorf("%s: its rows aren't in the order of their keys", c.files[0].URL))
		}
	}
}

func (w *walk) compareAges(a, b int32) int {
	for _, column := range w.order {
		isNullA, isNullB := column.IsNull(int(a)), column.IsNull(int(b))
		order := vector.Bit(isNullB) - vector.Bit(isNullA)
		if !isNullA && !isNullB {
			if order = vector.CompareRows(column, int(a), column, int(b)); w.merge.Descending {
				order = -order
			}
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(w.sequences()[a], w.sequences()[b])
}

// live returns the versions that make up a row, oldest first. There are none if it was taken back.
func (w *walk) live(versions []int32) []int32 {
	if len(w.keys) == 0 {
		return versions
	}
	kinds, rule := w.kinds(), w.merge.Retractions
	w.applied = w.applied[:0]
	for _, row := range versions {
		switch kind := kinds[row]; {
		case kind != lake.KindDelete && kind != lake.KindUpdateBefore:
			w.applied = append(w.applied, row)
		case rule == lake.IgnoreRetractions, rule == lake.ApplyDeletes && kind != lake.KindDelete:
		case rule == lake.RefuseRetractions && len(versions) > 1:
			sqlerr.Throw(fmt.Errorf("table %s holds a delete record, which its merge engine doesn't accept", w.options.Table.Name()))
		default:
			w.applied = w.applied[:0]
		}
	}
	return w.applied
}

// isFull reports whether the rows that were walked far outnumber those that compact would copy.
func (w *walk) isFull() bool { return w.walked >= 4*vector.BatchRows*len(w.cursors) }

// compact drops the rows that were walked from the stage.
func (w *walk) compact() {
	w.spare.Clear()
	w.spareFileOf = w.spareFileOf[:0]
	for _, c := range w.cursors {
		for i, column := range w.spare.Columns {
			column.AppendRange(w.stage.Columns[i], int(c.row), int(c.end))
		}
		w.spareFileOf = append(w.spareFileOf, w.fileOf[c.row:c.end]...)
		c.row, c.end = int32(w.spare.Len), int32(len(w.spareFileOf))
		w.spare.Len = len(w.spareFileOf)
	}
	w.stage, w.spare, w.fileOf, w.spareFileOf, w.walked = w.spare, w.stage, w.spareFileOf, w.fileOf, 0
	w.findColumns()
}
