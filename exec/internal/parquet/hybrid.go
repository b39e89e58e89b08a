package parquet

import (
	"encoding/binary"

	"lakesql/internal/simd"
	"lakesql/internal/vector"
)

// hybrid decodes Parquet's mix of repeated and bit-packed runs, forward only.
type hybrid struct {
	rest  []byte // from the header of the next run
	width uint
	// The current run holds the values numbered from start up to end. They are
	// bit-packed at the front of packed, or all equal repeated if that is nil.
	start, end int
	packed     []byte
	repeated   uint32
}

func newHybrid(data []byte, width uint) hybrid {
	if width > 32 {
		corrupt("the bit width %d is over 32", width)
	}
	return hybrid{rest: data, width: width}
}

// seek moves to the run that holds the value with that number.
func (h *hybrid) seek(index int) {
	for index >= h.end {
		h.nextRun()
	}
}

func (h *hybrid) nextRun() {
	header, size := binary.Uvarint(h.rest)
	if size <= 0 {
		corrupt("a page has fewer values than its header says")
	}
	count, data := int(min(header>>1, maxPageValues)), h.rest[size:]
	h.start, h.packed, h.repeated = h.end, nil, 0
	switch {
	case header&1 == 0:
		size = int(h.width+7) / 8
		if size > len(data) {
			corrupt("a run of values is cut short")
		}
		for i, b := range data[:size] {
			h.repeated |= uint32(b) << (8 * i)
		}
		h.end, h.rest = h.start+count, data[size:]
	case h.width == 0:
		h.end, h.rest = h.start+8*count, data
	default:
		size, count = count*int(h.width), count*8
		if size > len(data) { // some writers leave out the last run's padding
			size, count = len(data), len(data)*8/int(h.width)
		}
		h.end, h.packed, h.rest = h.start+count, data, data[size:]
	}
}

// read decodes consecutive values, from the one numbered first.
func (h *hybrid) read(out []uint32, first int) {
	for len(out) > 0 {
		h.seek(first)
		n := min(len(out), h.end-first)
		if h.packed == nil {
			fill(out[:n], h.repeated)
		} else {
			simd.Unpack(out[:n], h.packed, first-h.start, h.width)
		}
		out, first = out[n:], first+n
	}
}

// pick decodes the values numbered base plus each of picks, which ascend.
func (h *hybrid) pick(out []uint32, base int, picks []int32) {
	out = out[:len(picks)]
	for i, pick := range picks {
		index := base + int(pick)
		h.seek(index)
		if h.packed == nil {
			out[i] = h.repeated
		} else {
			out[i] = simd.Extract(h.packed, index-h.start, h.width)
		}
	}
}

// allEqual reports whether repeated runs alone make the first n values equal value.
func (h hybrid) allEqual(value uint32, n int) bool {
	for h.end < n {
		if h.nextRun(); h.packed != nil || h.repeated != value {
			return false
		}
	}
	return true
}

// readBits stores the first n values, each one bit wide, in a zeroed bitmap that
// has a word to spare.
func (h *hybrid) readBits(out vector.Bitmap, n int) {
	const step = 56 // whole bytes that still fit a word when shifted
	for at := 0; at < n; at = h.end {
		h.seek(at)
		if h.packed == nil && h.repeated > 1 {
			corrupt("a definition level is out of range")
		}
		count := min(h.end, n) - at
		for done := 0; done < count && (h.packed != nil || h.repeated == 1); done += step {
			word := uint64(1)<<min(step, count-done) - 1
			if h.packed != nil {
				word &= simd.LoadWord(h.packed, done/8)
			}
			index, shift := (at+done)>>6, uint(at+done)&63
			out[index] |= word << shift
			out[index+1] |= word >> (64 - shift)
		}
	}
}

func fill[T any](out []T, value T) {
	for i := range out {
		out[i] = value
	}
}
