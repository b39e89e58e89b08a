package merge

import (
	"context"
	"slices"

	"lakesql/exec/internal/scan"
	"lakesql/internal/vector"
)

// Rows makes the rows of the merges that Expand put aside, and pushes the Output
// columns of those that pass the filters, until push returns false. It is for
// after the scan's last morsel. Several workers may call it: each takes a merge
// of its own while there are any, and then helps with another's. It throws.
func (m *Merger) Rows(ctx context.Context, push func(*vector.Batch) bool) {
	for w := m.take(ctx); w != nil && m.makeRows(w, push); w = m.take(ctx) {
	}
}

func (m *Merger) take(ctx context.Context) *walk {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.toMake) > 0 {
		m.making, m.toMake = append(m.making, newWalk(ctx, m.options, m.toMake[0], m.columns)), m.toMake[1:]
	} else if len(m.making) == 0 {
		return nil
	} else {
		m.making = append(m.making[1:], m.making[0])
	}
	return m.making[len(m.making)-1]
}

func (m *Merger) makeRows(w *walk, push func(*vector.Batch) bool) (wantsMore bool) {
	// A consumer that wants no more speaks for the whole scan, so the walk can end with the first worker that leaves it.
	defer func() {
		w.close()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.making = slices.DeleteFunc(m.making, func(other *walk) bool { return other == w })
	}()
	k := &maker{window: newWindow(w), options: m.options, columns: m.columns, sources: make([][]int32, len(m.columns)), made: make([]vector.Vector, len(m.columns))}
	defer k.free()
	for _, spec := range m.options.Filters {
		k.filters = append(k.filters, spec.New())
	}
	for k.next() {
		for rows := range slices.Chunk(k.resolve(), m.options.BatchRows) {
			if rows = k.filter(rows); len(rows) > 0 && !push(k.gather(m.options.Output, rows)) {
				return false
			}
		}
	}
	return true
}

// maker makes the rows of one worker's windows.
type maker struct {
	*window
	options scan.Options
	columns []int
	filters []scan.Filter
	rows    []int32
	// sources gives, for a column in which versions fill each other's NULLs, the version that has each row's value. It is empty for the others.
	sources [][]int32
	picked  []int32
	made    []vector.Vector
}

// resolve returns the newest version of each row of the window.
func (k *maker) resolve() []int32 {
	var pieced []int
	for i := range k.columns {
		if k.sources[i] = k.sources[i][:0]; k.merge.Partial && k.stage.Columns[i].HasNulls() {
			pieced, k.sources[i] = append(pieced, i), append(k.sources[i], vector.AllRows(k.stage.Len)...)
		}
	}
	for _, last := range k.lasts {
		live := k.live(k.versionsOf(last))
		if len(live) == 0 {
			continue
		}
		row := live[len(live)-1]
		k.isContested[row] = false
		for _, i := range pieced {
			newest := len(live) - 1
			for newest > 0 && k.stage.Columns[i].IsNull(int(live[newest])) {
				newest--
			}
			k.sources[i][row] = live[newest]
		}
	}
	k.rows = vector.Sized(k.rows, k.stage.Len)
	count := 0
	for row, isOut := range k.isContested {
		k.rows[count] = int32(row)
		count += vector.Bit(!isOut)
	}
	return k.rows[:count]
}

func (k *maker) filter(rows []int32) []int32 {
	for i := 0; i < len(k.filters) && len(rows) > 0; i++ {
		kept := k.filters[i].Select(k.gather(k.options.Filters[i].Columns, rows))
		for to, from := range kept {
			rows[to] = rows[from]
		}
		rows = rows[:len(kept)]
	}
	return rows
}

func (k *maker) gather(columns []int, rows []int32) *vector.Batch {
	batch := &vector.Batch{Len: len(rows)}
	for _, column := range columns {
		i, from := slices.Index(k.columns, column), rows
		if sources := k.sources[i]; len(sources) > 0 {
			k.picked = vector.Sized(k.picked, len(rows))
			for j, row := range rows {
				k.picked[j] = sources[row]
			}
			from = k.picked
		}
		k.made[i].Gather(k.stage.Columns[i], from)
		batch.Columns = append(batch.Columns, &k.made[i])
	}
	return batch
}
