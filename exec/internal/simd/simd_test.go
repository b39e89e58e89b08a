package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKernelsMatchPlainLoops(t *testing.T) {
	available := isAccelerated
	defer func() { isAccelerated = available }()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		isAccelerated = available && round%2 == 0
		n, size := round/2, 1+random.IntN(300)
		entries, table := make([]uint64, size), make([]byte, size, size+TablePaddingBytes)
		for i := range entries {
			entries[i], table[i] = random.Uint64(), byte(random.IntN(2))
		}
		codes, large, narrow := make([]uint32, n), make([]uint32, n), make([]int32, n)
		words, wide, passing := []uint64{}, []int64{}, []int32{}
		for i := range n {
			codes[i], large[i], narrow[i] = random.Uint32N(uint32(size)), random.Uint32(), int32(random.Uint32())
			words, wide = append(words, entries[codes[i]]), append(wide, int64(narrow[i]))
			if table[codes[i]] == 1 {
				passing = append(passing, int32(i))
			}
		}

		gotWords, gotWide, gotPassing := make([]uint64, n), make([]int64, n), make([]int32, n)
		GatherWords(gotWords, entries, codes)
		WidenInt32s(gotWide, narrow)
		require.Equal(t, words, gotWords)
		require.Equal(t, wide, gotWide)
		require.Equal(t, passing, gotPassing[:SelectByTable(gotPassing, codes, table)])
		require.Equal(t, slices.Max(append(large, 0)), Max(large))
	}
}
