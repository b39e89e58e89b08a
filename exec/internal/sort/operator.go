package sort

import (
	"slices"

	"lakesql/exec/internal/flow"
	"lakesql/internal/plan"
	"lakesql/internal/vector"
)

// ForQuery returns a Sorter for rows with these columns, within a query's limits.
func ForQuery(q *flow.Query, columns []plan.Column, keys []Key, limit int64) *Sorter {
	return New(Options{
		Types: plan.TypesOf(columns), Keys: keys, Limit: limit,
		Memory: q.Memory, SpillDir: q.SpillDir, BatchRows: q.BatchRows, Interrupted: q.Context.Err,
	})
}

// Collect runs a stream, and adds its rows on all workers.
func (s *Sorter) Collect(q *flow.Query, input flow.Stream) {
	writers := make([]*Writer, q.Workers())
	input.Run(func(w *flow.Worker) flow.Consumer {
		if writers[w.Index] == nil {
			writers[w.Index] = s.NewWriter()
		}
		return func(b *vector.Batch) bool {
			writers[w.Index].Add(b)
			return true
		}
	})
	writers = slices.DeleteFunc(writers, func(writer *Writer) bool { return writer == nil })
	q.Share(len(writers), func(*flow.Worker) func(int) bool {
		return func(i int) bool {
			writers[i].Close()
			return true
		}
	})
}
