package merge

import (
	"context"
	"slices"
	"sort"
	"sync"

	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/internal/vector"
)

// windowBatches keeps most windows and their hash tables in the second cache level.
const windowBatches = 3

// walk goes through the runs of a merge together, and cuts them into windows.
// It compares keys only to find the cuts. Several workers may take windows from it.
type walk struct {
	options scan.Options
	merge   *lake.Merge
	// The layout's columns are the wanted ones and those of Order. The sequence and the kind are stored only.
	layout

	stop context.CancelFunc
	mu   sync.Mutex
	runs []*run
}

func newWalk(ctx context.Context, options scan.Options, merge *lake.Merge, wanted []int) *walk {
	w := &walk{options: options, merge: merge, layout: layout{columns: slices.Concat(wanted, merge.Order), keys: merge.Keys, keyPrefix: merge.KeyPrefix}}
	if merge.FileRanks == nil {
		w.storedOnly = append(w.storedOnly, merge.Sequence)
	}
	if !merge.OnlyPuts {
		w.storedOnly = append(w.storedOnly, merge.Kind)
	}
	ctx, w.stop = context.WithCancel(ctx)
	number := 0
	for _, files := range merge.Runs {
		w.runs, number = append(w.runs, w.startRun(ctx, files, number)), number+len(files)
	}
	return w
}

func (w *walk) keysOf(batch *vector.Batch) []*vector.Vector {
	return batch.Columns[len(w.columns):][:len(w.merge.Keys)]
}

// close ends the walk for all who share it. They may keep their windows.
func (w *walk) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeRuns()
}

func (w *walk) closeRuns() {
	w.stop()
	for _, r := range w.runs {
		r.close()
	}
	w.runs = nil
}

// fill puts the next keys into a window, with all of their versions. It reports whether there were any.
func (w *walk) fill(into *window) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	isWhole := false
	defer func() {
		if !isWhole {
			w.closeRuns() // no other worker may go on from the middle of a key
		}
	}()
	for into.clear(); into.stage.Len < windowBatches*w.options.BatchRows && w.step(into); {
	}
	isWhole = true
	return into.stage.Len > 0
}

// step moves all rows up to the least key that ends a run's chunk.
func (w *walk) step(into *window) bool {
	var first *run
	for _, r := range w.runs {
		if r.hasRows() && (first == nil || compareKeys(r.current.keys, r.current.Len-1, first.current.keys, first.current.Len-1) < 0) {
			first = r
		}
	}
	if first == nil {
		return false
	}
	into.take(first, first.current.Len)
	bound := into.stage.Len - 1
	for _, r := range w.runs {
		for isNewChunk := r == first; r.hasRows(); isNewChunk = true {
			c := r.current
			if isNewChunk && compareKeys(c.keys, 0, into.keys, bound) < 0 {
				c.throwDisorder()
			}
			count := sort.Search(c.Len-r.row, func(i int) bool { return compareKeys(c.keys, r.row+i, into.keys, bound) > 0 })
			if into.take(r, r.row+count); r.row < c.Len {
				break
			}
		}
	}
	return true
}
