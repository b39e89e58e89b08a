package merge

import (
	"context"
	"slices"

	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/internal/vector"
)

// Rows makes the rows of the merges that Expand put aside, and pushes the Output
// columns of those that pass the filters, until push returns false. It is for
// after the scan's last morsel. Several workers may call it. It throws.
func (m *Merger) Rows(ctx context.Context, push func(*vector.Batch) bool) {
	for merge := m.take(); merge != nil && m.newMaker(push).run(ctx, merge); merge = m.take() {
	}
}

func (m *Merger) take() (merge *lake.Merge) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.toMake) > 0 {
		merge, m.toMake = m.toMake[0], m.toMake[1:]
	}
	return merge
}

// maker makes the rows of one merge.
type maker struct {
	options scan.Options
	push    func(*vector.Batch) bool
	// columns are the table's that the output or a filter needs.
	columns []int
	filters []scan.Filter
	// sources gives, for each column, the version that each row made so far takes its value from.
	sources [][]int32
	rows    int
	made    []*vector.Vector
}

func (m *Merger) newMaker(push func(*vector.Batch) bool) *maker {
	k := &maker{options: m.options, push: push, columns: slices.Clone(m.options.Output)}
	for _, spec := range m.options.Filters {
		k.columns, k.filters = append(k.columns, spec.Columns...), append(k.filters, spec.New())
	}
	slices.Sort(k.columns)
	k.columns = slices.Compact(k.columns)
	k.sources = make([][]int32, len(k.columns))
	for range k.columns {
		k.made = append(k.made, &vector.Vector{})
	}
	return k
}

func (k *maker) run(ctx context.Context, merge *lake.Merge) (wantsMore bool) {
	w := newWalk(ctx, k.options, merge, k.columns)
	defer w.close()
	for versions := w.next(); versions != nil; versions = w.next() {
		if live := w.live(versions); len(live) > 0 {
			k.add(w, live)
		}
		if w.isFull() || k.rows == k.options.BatchRows {
			if !k.flush(w) {
				return false
			} else if w.isFull() {
				w.compact()
			}
		}
	}
	return k.flush(w)
}

func (k *maker) add(w *walk, live []int32) {
	for i := range k.columns {
		newest := len(live) - 1
		for w.merge.Partial && newest > 0 && w.wanted(i).IsNull(int(live[newest])) {
			newest--
		}
		k.sources[i] = append(k.sources[i], live[newest])
	}
	k.rows++
}

func (k *maker) flush(w *walk) (wantsMore bool) {
	rows := k.rows
	k.rows = 0
	for i, spec := range k.options.Filters {
		if rows == 0 {
			break
		}
		kept := k.filters[i].Select(k.gather(w, spec.Columns, rows))
		for j, sources := range k.sources {
			for to, from := range kept {
				sources[to] = sources[from]
			}
			k.sources[j] = sources[:len(kept)]
		}
		rows = len(kept)
	}
	wantsMore = rows == 0 || k.push(k.gather(w, k.options.Output, rows))
	for i := range k.sources {
		k.sources[i] = k.sources[i][:0]
	}
	return wantsMore
}

func (k *maker) gather(w *walk, columns []int, rows int) *vector.Batch {
	batch := &vector.Batch{Len: rows}
	for _, column := range columns {
		i := slices.Index(k.columns, column)
		k.made[i].Gather(w.wanted(i), k.sources[i])
		batch.Columns = append(batch.Columns, k.made[i])
	}
	return batch
}
