package parquet

// The portable forms of the loops that have a SIMD twin.

func greatestPortable(codes []uint32) (result uint32) {
	for _, code := range codes {
		result = max(result, code)
	}
	return result
}

func gatherWordsPortable(out, entries []uint64, codes []uint32) {
	out = out[:len(codes)]
	for i, code := range codes {
		out[i] = entries[code]
	}
}

func widenInt32sPortable(out []int64, in []int32) {
	out = out[:len(in)]
	for i, n := range in {
		out[i] = int64(n)
	}
}
