package scan

import (
	"lakesql/internal/simd"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// verdicts hold a filter's answer for each entry of a dictionary. Rows are then
// filtered by their codes, and only the values of survivors are looked up.
type verdicts struct {
	dictionary *vector.Vector
	rowsSeen   int
	isKnown    bool
	passing    simd.CodeSet
	nullPasses bool

	entries vector.Vector
	kept    []int32
	isKept  vector.Bitmap
}

// cover reports whether apply can filter v. It asks the filter about a
// dictionary once enough rows have come to pay for that.
func (d *verdicts) cover(v *vector.Vector, filter Filter, batchRows int) bool {
	if v.Encoding != vector.Dictionary {
		return false
	}
	if v.Dict != d.dictionary {
		d.dictionary, d.rowsSeen, d.isKnown = v.Dict, 0, false
	}
	if d.rowsSeen += v.Len; !d.isKnown && 2*d.rowsSeen >= v.Dict.Len {
		d.learn(filter, batchRows)
	}
	return d.isKnown
}

func (d *verdicts) learn(filter Filter, batchRows int) {
	size := d.dictionary.Len
	d.passing.Reset(size)
	batch := vector.Batch{Columns: []*vector.Vector{&d.entries}}
	rows := vector.AllRows(size)
	for start := 0; start < size; start += batchRows {
		d.entries.Gather(d.dictionary, rows[start:min(start+batchRows, size)])
		batch.Len = d.entries.Len
		for _, row := range filter.Select(&batch) {
			d.passing.Add(start + int(row))
		}
	}
	d.entries.Reset(d.dictionary.Type, 1)
	d.entries.SetValue(0, types.NullValue(d.dictionary.Type))
	batch.Len = 1
	d.nullPasses, d.isKnown = len(filter.Select(&batch)) > 0, true
}

func (d *verdicts) apply(v *vector.Vector) []int32 {
	d.kept = vector.Sized(d.kept, v.Len)
	kept := d.kept[:d.passing.Select(d.kept, v.Codes)]
	if !d.nullPasses || !v.HasNulls() {
		return v.KeepValid(kept)
	}
	d.isKept = vector.Sized(d.isKept, len(v.Valid))
	for i, word := range v.Valid {
		d.isKept[i] = ^word
	}
	for _, row := range kept {
		d.isKept.Set(int(row))
	}
	count := 0
	for row := range v.Len {
		d.kept[count] = int32(row)
		count += int(d.isKept.Bit(row))
	}
	return d.kept[:count]
}
