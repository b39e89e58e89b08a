package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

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
			unpack(out[:n], h.packed, first-h.start, h.width)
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
			out[i] = extract(h.packed, index-h.start, h.width)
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
				word &= loadWord(h.packed, done/8)
			}
			index, shift := (at+done)>>6, uint(at+done)&63
			out[index] |= word << shift
			out[index+1] |= word >> (64 - shift)
		}
	}
}

// unpack decodes bit-packed values, from the one numbered first.
func unpack(out []uint32, packed []byte, first int, width uint) {
	for ; first&7 != 0 && len(out) > 0; out, first = out[1:], first+1 {
		out[0] = extract(packed, first, width)
	}
	packed = packed[first/8*int(width):]
	// The SIMD kernels load past the last value, so the page's end is left to scalar code.
	bulk := len(out)
	if room := cap(packed) - bitpack.PaddingInt32; bulk*int(width) > room*8 {
		bulk = max(room, 0) / int(width) * 8
	}
	if bulk > 0 {
		bitpack.Unpack(out[:bulk], packed, width)
	}
	for i := bulk; i < len(out); i++ {
		out[i] = extract(packed, i, width)
	}
}

// extract returns one bit-packed value.
func extract(packed []byte, index int, width uint) uint32 {
	bit := uint(index) * width
	return uint32(loadWord(packed, int(bit>>3)) >> (bit & 7) & (1<<(width&63) - 1))
}

// loadWord returns the eight bytes at an offset, with zeros past the end of data.
func loadWord(data []byte, offset int) uint64 {
	if offset+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[offset:])
	}
	var word [8]byte
	copy(word[:], data[offset:])
	return binary.LittleEndian.Uint64(word[:])
}

func fill[T any](out []T, value T) {
	for i := range out {
		out[i] = value
	}
}
