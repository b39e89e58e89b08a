package scan

import (
	"slices"

	"lakesql/exec/internal/simd"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// verdicts hold a filter's answer for each entry of a dictionary. Rows are then
// filtered by their codes, and only the values of survivors are looked up.
type verdicts struct {
	dictionary *vector.Vector
	rowsSeen   int
	isKnown    bool
	passes     []byte // 0 or 1 for each entry
	nullPasses byte

	entries vector.Vector
	kept    []int32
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
	d.passes = slices.Grow(d.passes[:0], size+simd.TablePaddingBytes)[:size]
	clear(d.passes)
	batch := vector.Batch{Columns: []*vector.Vector{&d.entries}}
	rows := vector.AllRows(size)
	for start := 0; start < size; start += batchRows {
		d.entries.Gather(d.dictionary, rows[start:min(start+batchRows, size)])
		batch.Len = d.entries.Len
		for _, row := range filter.Select(&batch) {
			d.passes[start+int(row)] = 1
		}
	}
	d.entries.Reset(d.dictionary.Type, 1)
	d.entries.SetValue(0, types.NullValue(d.dictionary.Type))
	batch.Len = 1
	d.nullPasses, d.isKnown = byte(len(filter.Select(&batch))), true
}

func (d *verdicts) apply(v *vector.Vector) []int32 {
	d.kept = slices.Grow(d.kept[:0], v.Len)[:v.Len]
	if !v.HasNulls() {
		return d.kept[:simd.SelectByTable(d.kept, v.Codes, d.passes)]
	}
	count := 0
	for row, code := range v.Codes {
		valid := byte(v.Valid.Bit(row))
		d.kept[count] = int32(row)
		count += int(d.passes[code]&valid | d.nullPasses&^valid)
	}
	return d.kept[:count]
}
