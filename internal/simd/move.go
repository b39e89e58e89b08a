package simd

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// Gather sets out[i] to values[rows[i]]. T must hold no pointers. If rows ascend, out may be values.
func Gather[T any, Row int32 | uint32](out, values []T, rows []Row) {
	out = out[:len(rows)]
	done := bulk(len(rows))
	if done > 0 {
		unsigned := Cast[uint32](rows[:done])
		to, from, size := (*byte)(unsafe.Pointer(&out[0])), (*byte)(unsafe.Pointer(&values[0])), unsafe.Sizeof(values[0])
		switch _ = values[Max(unsigned)]; size {
		case 4:
			gather32AVX2(to, from, unsigned)
		case 8:
			gather64AVX2(to, from, unsigned)
		case 16:
			gather128AVX2(to, from, unsigned)
		default:
			done = 0
		}
	}
	for i := done; i < len(rows); i++ {
		out[i] = values[rows[i]]
	}
}

// GatherBits sets bit i of out to bit rows[i] of bitmap, and the rest of its last word to ones.
// It reports whether all are set.
func GatherBits(out, bitmap []uint64, rows []int32) (allSet bool) {
	out = out[:(len(rows)+63)/64]
	done := bulk(len(rows)) &^ 63
	if done > 0 {
		_ = bitmap[Max(Cast[uint32](rows[:done]))>>6]
		gatherBitsAVX2(Cast[byte](out), bitmap, rows[:done])
	}
	for ; done < len(rows); done += 64 {
		word := ^uint64(0)
		for i, row := range rows[done:min(done+64, len(rows))] {
			word ^= (^bitmap[row>>6] >> (row & 63) & 1) << (i & 63)
		}
		out[done/64] = word
	}
	return !slices.ContainsFunc(out, func(word uint64) bool { return word != ^uint64(0) })
}

// Spread moves the values that lie side by side from row start on to the rows
// whose bits are set in valid, and zeroes the others. T must hold no pointers.
func Spread[T any](values []T, valid []uint64, start int) {
	source, row := start+countBits(valid, start, len(values)), len(values)
	spreadDownTo := func(end int) {
		for ; row > end; row-- {
			var value T
			if valid[(row-1)>>6]>>((row-1)&63)&1 != 0 {
				source--
				value = values[source]
			}
			values[row-1] = value
		}
	}
	size := unsafe.Sizeof(values[0])
	if low, high := bulk(start+step-1), bulk(len(values)); low < high && (size == 4 || size == 8) {
		spreadDownTo(high)
		first, masks := uintptr(unsafe.Pointer(&values[0])), Cast[byte](valid)[low/step:high/step]
		if size == 4 {
			spread32AVX2(first+uintptr(high)*size, first+uintptr(source)*size, masks)
		} else {
			spread64AVX2(first+uintptr(high)*size, first+uintptr(source)*size, masks)
		}
		source, row = start+countBits(valid, start, low), low
	}
	spreadDownTo(start)
}

func countBits(words []uint64, start, end int) (count int) {
	for start < end {
		n := min(end-start, 64-start&63)
		count += bits.OnesCount64(words[start>>6] >> (start & 63) << (64 - n))
		start += n
	}
	return count
}

// Widen copies in to out.
func Widen(out []int64, in []int32) {
	out = out[:len(in)]
	done := bulk(len(in))
	if done > 0 {
		widenAVX2(out, in[:done])
	}
	for i := done; i < len(in); i++ {
		out[i] = int64(in[i])
	}
}

// mostUnpackBits is the greatest width at which every value lies within four bytes.
const mostUnpackBits = 25

// unpackLayouts have, by width, the bytes of each of eight values, then their shifts, then their masks.
var unpackLayouts = func() (layouts [mostUnpackBits + 1][3 * step]uint32) {
	for width := range layouts {
		for lane := range step {
			first := lane*width - lane/4*(width/2)*8 // the upper four are loaded by themselves
			layout := layouts[width][lane:]
			layout[0], layout[step], layout[2*step] = uint32(first/8)*0x01010101+0x03020100, uint32(first%8), 1<<width-1
		}
	}
	return layouts
}()

// Unpack decodes values of up to 32 bits that are packed from the lowest bit up, from the one numbered first.
func Unpack(out []uint32, packed []byte, first int, width uint) {
	for ; first%step != 0 && len(out) > 0; out, first = out[1:], first+1 {
		out[0] = Extract(packed, first, width)
	}
	packed = packed[first/step*int(width):]
	const overreadBytes = 16
	done := bulk(len(out)) * bit(width <= mostUnpackBits)
	if room := cap(packed) - overreadBytes; done/step*int(width) > room {
		done = max(room, 0) / int(max(width, 1)) * step
	}
	if done > 0 {
		unpackAVX2(out[:done], packed, width, &unpackLayouts[width])
	}
	for i := done; i < len(out); i++ {
		out[i] = Extract(packed, i, width)
	}
}

// Extract is Unpack for one value.
func Extract(packed []byte, index int, width uint) uint32 {
	position := uint(index) * width
	return uint32(LoadWord(packed, int(position>>3)) >> (position & 7) & (1<<(width&63) - 1))
}

// LoadWord returns the eight bytes at an offset, with zeros past the end of data.
func LoadWord(data []byte, offset int) (word uint64) {
	if offset+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[offset:])
	}
	for i, b := range data[offset:] {
		word |= uint64(b) << (8 * i)
	}
	return word
}
