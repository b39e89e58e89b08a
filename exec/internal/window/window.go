// Package window computes window functions.
//
// Rows are split by the hash of their partition key. A worker sorts one such
// share by partition and order, and computes the functions over a few whole
// partitions at a time. Shares and sorts spill; one partition must fit in memory.
package window

import (
	"slices"
	stdsort "sort"

	"lakesql/exec/internal/flow"
	"lakesql/exec/internal/keys"
	"lakesql/exec/internal/partition"
	"lakesql/exec/internal/sort"
	"lakesql/internal/plan"
	"lakesql/internal/vector"
)

type window struct {
	query *flow.Query
	node  *plan.Window
	// input has the columns that pass through first, then all that the functions read.
	input            flow.Stream
	passed           int
	partition, order []int
	calls            []call
}

// call is a function with the positions of what it reads.
type call struct {
	plan.WindowCall
	args       []int
	start, end int // of ValueOffset bounds
}

// New compiles a window over a stream. The passed columns come before the functions' in the result.
func New(q *flow.Query, node *plan.Window, input flow.Stream, passed []plan.Column) flow.Stream {
	layout := flow.Layout(plan.Map(passed, plan.Column.Ref))
	w := &window{query: q, node: node, passed: len(passed), partition: layout.AddAll(node.Partition)}
	w.order = plan.Map(node.Order, func(key plan.SortKey) int { return layout.Add(key.Expr) })
	columns := slices.Clone(passed)
	for _, function := range node.Calls {
		c := call{WindowCall: function, args: layout.AddAll(function.Args)}
		if bound := function.Frame.Start.Value; bound != nil {
			c.start = layout.Add(bound)
		}
		if bound := function.Frame.End.Value; bound != nil {
			c.end = layout.Add(bound)
		}
		w.calls, columns = append(w.calls, c), append(columns, function.Column)
	}
	w.input = q.Compute(input, layout)
	return flow.Stream{Columns: columns, Run: w.run}
}

func (w *window) run(sink flow.Sink) {
	store := partition.NewSplit(w.query, plan.TypesOf(w.input.Columns), w.partition, 0)
	defer store.Close()
	w.input.Run(store.Sink)
	w.query.Share(store.Partitions(), func(worker *flow.Worker) func(int) bool {
		next, picker := sink(worker), &vector.Picker{}
		return func(part int) bool {
			return w.inWholePartitions(store.Part(part), func(rows *vector.Batch) bool {
				results := w.compute(rows)
				defer results.Free()
				out := &vector.Batch{Len: rows.Len, Columns: slices.Concat(rows.Columns[:w.passed], results.Columns)}
				return worker.Emit(out, 0, out.Len, picker, next)
			})
		}
	})
}

// inWholePartitions hands a share's rows to visit in order, in batches that end where a partition does.
func (w *window) inWholePartitions(part partition.Part, visit func(rows *vector.Batch) (more bool)) bool {
	sortKeys := plan.Map(w.partition, func(column int) sort.Key { return sort.Key{Column: column} })
	for i, key := range w.node.Order {
		sortKeys = append(sortKeys, sort.Key{Column: w.order[i], Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if count, _, _ := part.Size(); count == 0 || len(sortKeys) == 0 {
		rows := part.Concatenate()
		defer rows.Free()
		return visit(rows)
	}
	q, columnTypes := w.query, plan.TypesOf(w.input.Columns)
	sorter := sort.New(sort.Options{
		Types: columnTypes, Keys: sortKeys, Limit: plan.NoLimit, Memory: q.Memory, SpillDir: q.SpillDir, Interrupted: q.Context.Err,
	})
	defer sorter.Close()
	writer := sorter.NewWriter()
	part.Drain(writer.Add)
	writer.Close()
	rows := vector.NewBatch(columnTypes, q.Memory)
	defer rows.Free()
	var picker vector.Picker
	for b := sorter.Next(); b != nil; b = sorter.Next() {
		if end := w.endOfLastPartition(rows, b); end < b.Len {
			rows.Append(picker.Range(b.Columns, 0, end))
			if !visit(rows) {
				return false
			}
			rows.Clear()
			b = picker.Range(b.Columns, end, b.Len)
		}
		rows.Append(b)
	}
	return visit(rows)
}

// endOfLastPartition returns how many rows of next belong to the partition of the last of rows.
func (w *window) endOfLastPartition(rows, next *vector.Batch) int {
	if rows.Len == 0 {
		return next.Len
	}
	return stdsort.Search(next.Len, func(row int) bool {
		return slices.ContainsFunc(w.partition, func(column int) bool {
			return !keys.Same(rows.Columns[column], rows.Len-1, next.Columns[column], row)
		})
	})
}

// compute returns a column for each function.
func (w *window) compute(rows *vector.Batch) *vector.Batch {
	results := vector.NewBatch(plan.TypesOf(w.node.Columns()[len(w.node.Input.Columns()):]), w.query.Memory)
	for _, column := range results.Columns {
		column.Reset(column.Type, 0)
		column.Extend(rows.Len, false)
	}
	p := &rowSet{window: w, rows: rows}
	for p.end < rows.Len {
		w.query.CheckCancel()
		p.start, p.end = p.end, endOfRun(rows, w.partition, p.end, rows.Len)
		p.findPeers()
		for i := range w.calls {
			p.compute(&w.calls[i], results.Columns[i])
		}
	}
	return results
}

// endOfRun returns the first row after start that differs from it in the columns, or limit.
func endOfRun(rows *vector.Batch, columns []int, start, limit int) int {
	for row := start + 1; row < limit; row++ {
		for _, column := range columns {
			if v := rows.Columns[column]; !keys.Same(v, start, v, row) {
				return row
			}
		}
	}
	return limit
}
