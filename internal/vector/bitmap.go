package vector

// Bitmap holds a bit for each row, lowest first. Bits past the last row are arbitrary.
type Bitmap []uint64

// Get reports whether bit i is set.
func (b Bitmap) Get(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

// Allows is Get for a validity bitmap, where none means that every bit is set.
func (b Bitmap) Allows(i int) bool { return len(b) == 0 || b.Get(i) }

// Bit returns bit i as 0 or 1, for loops without branches.
func (b Bitmap) Bit(i int) uint64 { return b[i>>6] >> (i & 63) & 1 }

// Set sets bit i.
func (b Bitmap) Set(i int) { b[i>>6] |= 1 << (i & 63) }

// Clear clears bit i.
func (b Bitmap) Clear(i int) { b[i>>6] &^= 1 << (i & 63) }

// Words returns the length of a bitmap of n bits.
func Words(n int) int { return (n + 63) >> 6 }

// extended returns b, which has from bits, with set bits up to a length of to.
func (b Bitmap) extended(from, to int) Bitmap {
	b = b[:Words(min(from, to))]
	if from < to && from&63 != 0 {
		b[from>>6] |= ^uint64(0) << (from & 63)
	}
	for len(b) < Words(to) {
		b = append(b, ^uint64(0))
	}
	return b
}

// gather returns the bits of b at rows, in out's storage, or nothing if all are set.
func (b Bitmap) gather(out Bitmap, rows []int32) Bitmap {
	out, all := out[:0], ^uint64(0)
	for ; len(rows) > 0; rows = rows[min(64, len(rows)):] {
		word := ^uint64(0)
		for i := min(64, len(rows)) - 1; i >= 0; i-- {
			row := uint32(rows[i])
			word = word<<1 | b[row>>6]>>(row&63)&1
		}
		out, all = append(out, word), all&word
	}
	if all == ^uint64(0) {
		return out[:0]
	}
	return out
}

// MergeNulls makes each row of v NULL that is NULL in other. It changes
// validity alone, so views must already be safe to follow.
func (v *Vector) MergeNulls(other *Vector) {
	switch {
	case !other.HasNulls():
	case other.Encoding == Constant:
		if other.IsNull(0) {
			v.AllowNulls()
			clear(v.Valid)
		}
	case !v.HasNulls():
		v.Valid = append(v.Valid, other.Valid[:Words(v.Len)]...)
	default:
		for i := range v.Valid {
			v.Valid[i] &= other.Valid[i]
		}
	}
}
