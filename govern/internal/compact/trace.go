package compact

import (
	"cmp"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"lakesql/catalog"
	"lakesql/internal/lake"
)

// maxRuns bounds all trails of a Rewriter to 48 MiB. That matters for sorted groups,
// where each row is a run. A group without a trail yields to a delete, and is rewritten again.
const maxRuns = 2 << 20

// trail remembers where a group's rows went, so that deletes that are committed
// during its rewrite can follow them. Rows are numbered through all files.
type trail struct {
	runs   []run
	rows   int64
	isLost bool
	// allRuns counts those of all trails.
	allRuns *atomic.Int64
}

// run is rows that were neighbours, and still are.
type run struct{ from, to, length int64 }

// add records the old numbers of the next rows that are written.
func (t *trail) add(ordinals []int64) {
	if t.isLost {
		return
	}
	before := len(t.runs)
	for _, from := range ordinals {
		if last := len(t.runs) - 1; last >= 0 && t.runs[last].from+t.runs[last].length == from {
			t.runs[last].length++
		} else {
			t.runs = append(t.runs, run{from, t.rows, 1})
		}
		t.rows++
	}
	if t.allRuns.Add(int64(len(t.runs)-before)) > maxRuns {
		t.allRuns.Add(-int64(len(t.runs)))
		t.runs, t.isLost = nil, true
	}
}

// traces returns a function for each input, or none if the trail was lost.
func (t *trail) traces(inputs []*catalog.File, outputs []lake.WrittenFile) map[*catalog.File]catalog.Trace {
	if t.isLost {
		return nil
	}
	sortRuns := sync.OnceFunc(func() { slices.SortFunc(t.runs, func(a, b run) int { return cmp.Compare(a.from, b.from) }) })
	traces, next := map[*catalog.File]catalog.Trace{}, int64(0)
	for _, input := range inputs {
		first, count := next, input.Rows
		next += count
		traces[input] = func(position int64) (url string, moved int64, kept bool) {
			sortRuns()
			from := first + position
			i := sort.Search(len(t.runs), func(i int) bool { return t.runs[i].from+t.runs[i].length > from })
			if position >= count || i == len(t.runs) || t.runs[i].from > from {
				return "", 0, false
			}
			files := outputs
			for moved = t.runs[i].to + from - t.runs[i].from; moved >= files[0].Rows; files = files[1:] {
				moved -= files[0].Rows
			}
			return files[0].URL, moved, true
		}
	}
	return traces
}
