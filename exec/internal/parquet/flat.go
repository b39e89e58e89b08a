package parquet

import (
	"math/bits"
	"slices"

	"lakesql/internal/memory"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// flatReader reads a column that has one value, or NULL, for each row.
type flatReader struct {
	pageReader
	segment int
	// The current page holds the rows from pageStart up to pageEnd.
	pageStart, pageEnd int64
	isOpen             bool

	// In a page with NULLs, valid has a bit for each row, and ranks the number
	// of values before each of its words.
	hasNulls bool
	valid    vector.Bitmap
	ranks    []uint32
	picks    []int32
}

func (r *flatReader) start(chunk *ChunkData) {
	r.pageReader.start(chunk)
	r.segment, r.pageStart, r.pageEnd, r.isOpen = 0, 0, 0, false
}

func (r *flatReader) free() {
	r.pageReader.free()
	memory.Free(r.env.Memory, r.valid)
	memory.Free(r.env.Memory, r.ranks)
	r.valid, r.ranks = nil, nil
}

// seek opens the page that holds a row. Pages before it are passed by their headers alone.
func (r *flatReader) seek(row int64) {
	if row < r.pageEnd && r.isOpen {
		return
	}
	for segments := r.chunk.segments; r.segment+1 < len(segments) && segments[r.segment+1].FirstRow <= row; {
		r.segment++
		r.rest, r.pageEnd = segments[r.segment].Data, segments[r.segment].FirstRow
	}
	for row >= r.pageEnd {
		if !r.nextPage() {
			corrupt("the column chunk has fewer rows than its row group")
		}
		r.pageStart, r.pageEnd = r.pageEnd, r.pageEnd+int64(r.page.count)
	}
	r.openPage()
	r.readValidity()
	r.isOpen = true
}

func (r *flatReader) readValidity() {
	count, present := r.page.count, uint32(r.leaf.levels.definition)
	if r.hasNulls = present > 0 && !r.definitionRuns.allEqual(present, count); !r.hasNulls {
		return
	}
	r.valid = reuse(r.env.Memory, r.valid, vector.Words(count)+1)
	clear(r.valid)
	if present == 1 {
		r.definitionRuns.readBits(r.valid, count)
	} else {
		for at := 0; at < count; at += vector.BatchRows {
			levels := sized(&r.scratch.codes, min(vector.BatchRows, count-at))
			r.definitionRuns.read(levels, at)
			for i, level := range levels {
				if level == present {
					r.valid.Set(at + i)
				}
			}
		}
	}
	r.ranks = reuse(r.env.Memory, r.ranks, len(r.valid))
	total := 0
	for i, word := range r.valid {
		r.ranks[i] = uint32(total)
		total += bits.OnesCount64(word)
	}
	r.hasNulls = total < count
}

// rank returns the number of values before a row of the page.
func (r *flatReader) rank(row int) int {
	return int(r.ranks[row>>6]) + bits.OnesCount64(r.valid[row>>6]&(1<<(row&63)-1))
}

func (r *flatReader) read(out *vector.Vector, rows Rows, keepCodes bool) {
	defer r.origin.blame()
	// Views would keep many pages alive for the sake of a few strings.
	const copyTextBeyond = 4
	total := rows.Len()
	r.copyText = rows.Span > copyTextBeyond*total
	for at := 0; at < total; {
		row := rows.at(at)
		if at == 0 {
			r.lent = false
		}
		r.seek(row)
		if at == 0 {
			r.begin(out, total, keepCodes)
		}
		s := selection{first: int(row - r.pageStart), count: int(min(int64(total-at), r.pageEnd-row))}
		if rows.Picks != nil {
			s.first, s.picks = int(rows.First-r.pageStart), rows.Picks[at:]
			if r.pageEnd < rows.First+int64(rows.Span) {
				inPage, _ := slices.BinarySearch(s.picks, int32(r.pageEnd-rows.First))
				s.picks = s.picks[:inPage]
			}
			s.count = len(s.picks)
		}
		if r.hasNulls {
			r.decodeNullable(out, at, s)
		} else {
			r.decode(out, at, s)
		}
		at += s.count
	}
}

// decodeNullable is decode for a selection of the page's rows, some of which have no value.
func (r *flatReader) decodeNullable(out *vector.Vector, at int, rows selection) {
	var present selection
	if rows.picks == nil {
		present.first = r.rank(rows.first)
		present.count = r.rank(rows.end()) - present.first
	} else {
		picks := sized(&r.picks, rows.count)
		for _, pick := range rows.picks {
			row := rows.first + int(pick)
			picks[present.count] = int32(r.rank(row))
			present.count += int(r.valid.Bit(row))
		}
		present.picks = picks[:present.count]
	}
	r.decode(out, at, present)
	if present.count == rows.count {
		return
	}
	out.AllowNulls()
	if rows.picks == nil {
		copyBits(out.Valid, at, r.valid, rows.first, rows.count)
	}
	for i, pick := range rows.picks {
		out.Valid[(at+i)>>6] &^= (r.valid.Bit(rows.first+int(pick)) ^ 1) << ((at + i) & 63)
	}
	end := at + rows.count
	switch {
	case out.Encoding == vector.Dictionary:
		spread(out.Codes[:end], out.Valid, at, present.count)
	case out.Physical == types.I64:
		spread(out.I64[:end], out.Valid, at, present.count)
	case out.Physical == types.I128:
		spread(out.I128[:end], out.Valid, at, present.count)
	case out.Physical == types.F64:
		spread(out.F64[:end], out.Valid, at, present.count)
	default:
		spread(out.Views[:end], out.Valid, at, present.count)
	}
}

// copyBits copies n bits into a range of out that is all ones. in has a word to spare.
func copyBits(out vector.Bitmap, to int, in vector.Bitmap, from, n int) {
	for n > 0 {
		step := min(n, 64-to&63)
		word := in[from>>6]>>(from&63) | in[from>>6+1]<<(64-from&63)
		out[to>>6] &^= ^word & (1<<step - 1) << (to & 63)
		to, from, n = to+step, from+step, n-step
	}
}

// spread moves count values, which lie side by side from row at on, to the
// valid rows from there on. A NULL row gets a neighbour's value or zero, which
// spares the loop a branch.
func spread[T any](values []T, valid vector.Bitmap, at, count int) {
	source := at + count
	clear(values[source : source+1])
	for row := len(values) - 1; row >= source; row-- {
		source -= int(valid.Bit(row))
		values[row] = values[source]
	}
}
