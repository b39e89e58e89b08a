package merge

import (
	"context"
	"encoding/binary"
	"slices"

	"lakesql/internal/lake"
	"lakesql/internal/vector"
)

const (
	// pieceBatches makes the largest piece of a recipe worth waking a goroutine for. recipeBatches bounds all pieces of many runs.
	pieceBatches, recipeBatches = 2, 16
	// maxRecipeBytes holds about five million lost versions, and leaves the cache room for footers.
	maxRecipeBytes = 32 << 20
)

// recipe says how to make rows of the next piece of each run, without a look at their keys.
type recipe struct {
	// rows has the length of each piece.
	rows []int32
	// losses are in the order in which they fill NULLs: the newest of a key first.
	losses []loss
}

// loss is a row that isn't in the result. Where its heir is NULL, that takes its values. One that has none is its own heir.
type loss struct{ loser, heir place }

type place struct{ run, row int32 }

func (r *recipe) reset(runs int) {
	r.rows, r.losses = vector.Sized(r.rows, runs), r.losses[:0]
	clear(r.rows)
}

func (r *recipe) appendTo(out []byte) []byte {
	for _, rows := range r.rows {
		out = binary.AppendUvarint(out, uint64(rows))
	}
	out = binary.AppendUvarint(out, uint64(len(r.losses)))
	for _, l := range r.losses {
		for _, n := range [...]int32{l.loser.run, l.loser.row, l.heir.run, l.heir.row} {
			out = binary.AppendUvarint(out, uint64(n))
		}
	}
	return out
}

// parse reads what appendTo wrote into a recipe that was reset.
func (r *recipe) parse(data []byte) (rest []byte) {
	at := 0
	next := func() (n int32) {
		for shift := 0; ; shift += 7 {
			b := data[at]
			if at, n = at+1, n|int32(b&0x7f)<<(shift&31); b < 0x80 {
				return n
			}
		}
	}
	for i := range r.rows {
		r.rows[i] = next()
	}
	r.losses = vector.Sized(r.losses, int(next()))
	for i := range r.losses {
		r.losses[i] = loss{place{next(), next()}, place{next(), next()}}
	}
	return data[at:]
}

// recipes gives those of a merge in order: from the cache, or else from its keys as they are walked.
type recipes struct {
	merger *Merger
	merge  *lake.Merge
	name   string
	// packed has the recipes that are still to come if window is nil, and otherwise those so far, unless they are too many.
	packed    []byte
	window    *window
	runOfFile []int32
	places    []place
}

func (m *Merger) openRecipes(ctx context.Context, merge *lake.Merge) *recipes {
	r := &recipes{merger: m, merge: merge, name: m.cacheName("recipes", merge)}
	if r.packed = m.options.Footers.Recall(r.name); r.packed == nil {
		r.packed, r.window = []byte{}, newWindow(newWalk(ctx, m.options, merge, nil))
		for run, files := range merge.Runs {
			for range files {
				r.runOfFile = append(r.runOfFile, int32(run))
			}
		}
	}
	return r
}

func (r *recipes) close() {
	if r.window != nil {
		r.window.walk.close()
		r.window.free()
	}
}

// next reports whether there was another. It throws.
func (r *recipes) next(into *recipe) bool {
	if into.reset(len(r.merge.Runs)); r.window == nil {
		if len(r.packed) == 0 {
			return false
		}
		r.packed = into.parse(r.packed)
		return true
	}
	rows, batchRows := 0, r.merger.options.BatchRows
	for int(slices.Max(into.rows)) < pieceBatches*batchRows && rows < recipeBatches*batchRows && r.window.next() {
		r.addWindow(into)
		rows += r.window.stage.Len
	}
	switch {
	case len(r.packed) > maxRecipeBytes:
	case rows == 0:
		r.merger.options.Footers.Keep(r.name, r.packed)
	default:
		r.packed = into.appendTo(r.packed)
	}
	return rows > 0
}

func (r *recipes) addWindow(to *recipe) {
	w := r.window
	r.places = vector.Sized(r.places, w.stage.Len)
	for row := 0; row < w.stage.Len; {
		file := w.fileOf[row]
		next := place{r.runOfFile[file], to.rows[r.runOfFile[file]]}
		for ; row < w.stage.Len && w.fileOf[row] == file; row, next.row = row+1, next.row+1 {
			r.places[row] = next
		}
		to.rows[next.run] = next.row
	}
	for _, last := range w.lasts {
		versions := w.versionsOf(last)
		live := w.live(versions)
		for i, j := len(versions)-1, len(live)-1; i >= 0; i-- {
			l := loss{r.places[versions[i]], r.places[versions[i]]}
			if j >= 0 && live[j] == versions[i] {
				if j--; j == len(live)-2 {
					continue // the winner
				} else if r.merge.Partial {
					l.heir = r.places[live[len(live)-1]]
				}
			}
			to.losses = append(to.losses, l)
		}
	}
}
