// Package simd holds the scan's innermost loops. Each has a portable form and
// an AVX2 twin, which is chosen at run time and does whole groups of eight.
package simd

// TablePaddingBytes is the spare capacity that SelectByTable needs after its table.
const TablePaddingBytes = 3

// Max returns the greatest of the codes, or 0.
func Max(codes []uint32) (greatest uint32) {
	done := bulk(len(codes))
	if done > 0 {
		greatest = maxBulk(codes[:done])
	}
	for _, code := range codes[done:] {
		greatest = max(greatest, code)
	}
	return greatest
}

// GatherWords sets out[i] to entries[codes[i]]. The caller must have checked
// the codes: one that is out of range reads foreign memory.
func GatherWords(out, entries []uint64, codes []uint32) {
	out = out[:len(codes)]
	done := bulk(len(codes))
	if done > 0 {
		gatherWordsBulk(out, entries, codes[:done])
	}
	for i := done; i < len(codes); i++ {
		out[i] = entries[codes[i]]
	}
}

// WidenInt32s copies in to out.
func WidenInt32s(out []int64, in []int32) {
	out = out[:len(in)]
	done := bulk(len(in))
	if done > 0 {
		widenInt32sBulk(out, in[:done])
	}
	for i := done; i < len(in); i++ {
		out[i] = int64(in[i])
	}
}

// SelectByTable stores in out each i for which table[codes[i]] is 1 and not 0,
// and returns their number. The caller must have checked the codes.
func SelectByTable(out []int32, codes []uint32, table []byte) (count int) {
	out = out[:len(codes)]
	done := bulk(len(codes))
	if done > 0 {
		count = selectByTableBulk(out, codes[:done], table[:len(table)+TablePaddingBytes])
	}
	for i := done; i < len(codes); i++ {
		out[count] = int32(i)
		count += int(table[codes[i]])
	}
	return count
}

// bulk returns how many of n values the twin does.
func bulk(n int) int {
	if !isAccelerated {
		return 0
	}
	return n &^ 7
}
