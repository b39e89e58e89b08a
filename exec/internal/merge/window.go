package merge

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/vector"
)

// window holds all versions of some keys, as pieces of their runs one after
// another. A hash table finds the versions of one key, so nothing is sorted by key.
type window struct {
	walk        *walk
	merge       *lake.Merge
	stage       *vector.Batch
	order, keys []*vector.Vector
	// fileOf numbers the file of each row, over all runs.
	fileOf []int32

	hashes []uint64
	// slots hold a key's last row plus one. previous leads from a row to the one before it with the same key, likewise.
	slots, previous []int32
	// isContested marks the rows that don't simply stand for themselves, and lasts has the last row of each of their keys.
	isContested       []bool
	lasts             []int32
	versions, applied []int32
}

func newWindow(w *walk) *window {
	stage, count := vector.NewBatch(w.types(w.options.Table), w.options.Memory), len(w.columns)
	return &window{walk: w, merge: w.merge, stage: stage, order: stage.Columns[count-len(w.merge.Order) : count], keys: w.keysOf(stage)}
}

func (w *window) free() { w.stage.Free() }

func (w *window) clear() {
	w.stage.Clear()
	w.fileOf = w.fileOf[:0]
}

// take moves the rows of a run's chunk up to end into the window.
func (w *window) take(r *run, end int) {
	if end == r.row {
		return
	}
	start := w.stage.Len
	appendRange(w.stage, r.current.Batch, r.row, end)
	r.row = end
	w.fileOf = slices.Grow(w.fileOf, w.stage.Len-start)[:w.stage.Len]
	files, file := w.fileOf[start:], r.current.file
	for i := range files {
		files[i] = file
	}
}

// next fills the window anew, and reports whether the walk had more.
func (w *window) next() bool {
	if !w.walk.fill(w) {
		return false
	}
	rows := w.stage.Len
	w.isContested, w.previous, w.lasts = vector.Sized(w.isContested, rows), vector.Sized(w.previous, rows), w.lasts[:0]
	clear(w.isContested)
	w.link()
	if !w.merge.OnlyPuts {
		for row, kind := range w.kinds()[:rows] {
			if isRetraction(kind) && !w.isContested[row] {
				w.isContested[row], w.lasts = true, append(w.lasts, int32(row))
			}
		}
	}
	return true
}

// link chains the rows of each key.
func (w *window) link() {
	w.hashes = vector.Sized(w.hashes, w.stage.Len)
	hashKeys(w.keys, w.hashes)
	// With a quarter of the slots filled at most, few rows have to probe twice.
	slotBits := bits.Len(uint(4*w.stage.Len - 1))
	w.slots = vector.Sized(w.slots, 1<<slotBits)
	clear(w.slots)
	slots, hashes, previous, repeats := w.slots, w.hashes, w.previous, w.lasts
	for row, hash := range hashes {
		at := int(hash >> (64 - slotBits))
		other := slots[at]
		for ; other != 0; other = slots[at] {
			if hashes[other-1] == hash && isSameKey(w.keys, other-1, int32(row)) {
				repeats = append(repeats, int32(row))
				break
			}
			at = (at + 1) & (len(slots) - 1)
		}
		slots[at], previous[row] = int32(row)+1, other
	}
	for _, row := range repeats {
		w.isContested[previous[row]-1] = true
	}
	w.lasts = slices.DeleteFunc(repeats, func(row int32) bool { return w.isContested[row] })
	for _, row := range w.lasts {
		w.isContested[row] = true
	}
}

func (w *window) kinds() []int64 { return w.stage.Columns[len(w.stage.Columns)-1].I64 }

func isRetraction(kind int64) bool { return kind == lake.KindDelete || kind == lake.KindUpdateBefore }

// versionsOf returns the rows of one of lasts' keys, oldest first.
func (w *window) versionsOf(last int32) []int32 {
	w.versions = w.versions[:0]
	for row := last; row >= 0; row = w.previous[row] - 1 {
		w.versions = append(w.versions, row)
	}
	switch v, ranks := w.versions, w.merge.FileRanks; {
	case len(v) != 2:
		slices.SortFunc(v, w.compareAges)
	case ranks != nil && len(w.order) == 0:
		// The usual case goes without a branch, which would be mispredicted half of the time.
		newer := vector.Bit(ranks[w.fileOf[v[1]]] > ranks[w.fileOf[v[0]]])
		v[0], v[1] = v[1-newer], v[newer]
	case w.compareAges(v[0], v[1]) > 0:
		v[0], v[1] = v[1], v[0]
	}
	return w.versions
}

func (w *window) compareAges(a, b int32) int {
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
	fileA, fileB := w.fileOf[a], w.fileOf[b]
	ages, i, j := w.merge.FileRanks, fileA, fileB
	if ages == nil {
		ages, i, j = w.stage.Columns[len(w.walk.columns)+len(w.keys)].I64, a, b
	}
	if ages[i] != ages[j] {
		return cmp.Compare(ages[i], ages[j])
	}
	return cmp.Or(cmp.Compare(fileA, fileB), cmp.Compare(a, b))
}

// live returns the versions that make up a row, oldest first. There are none if it was taken back.
func (w *window) live(versions []int32) []int32 {
	if w.merge.OnlyPuts {
		return versions
	}
	kinds, rule := w.kinds(), w.merge.Retractions
	w.applied = w.applied[:0]
	for _, row := range versions {
		switch kind := kinds[row]; {
		case !isRetraction(kind):
			w.applied = append(w.applied, row)
		case rule == lake.IgnoreRetractions, rule == lake.ApplyDeletes && kind != lake.KindDelete:
		case rule == lake.RefuseRetractions && len(versions) > 1:
			sqlerr.Throw(fmt.Errorf("table %s holds a delete record, which its merge engine doesn't accept", w.walk.options.Table.Name()))
		default:
			w.applied = w.applied[:0]
		}
	}
	return w.applied
}
