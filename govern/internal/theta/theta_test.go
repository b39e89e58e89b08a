package theta

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func sketchOf(from, to int) *Sketch {
	s := New()
	for i := from; i < to; i++ {
		s.Add([]byte(strconv.Itoa(i)))
	}
	return s
}

func TestEstimates(t *testing.T) {
	require.EqualValues(t, 0, New().Estimate())
	require.EqualValues(t, 4096, sketchOf(0, 4096).Estimate())
	require.InEpsilon(t, 500_000, sketchOf(0, 500_000).Estimate(), 0.05)
}

func TestMergingEqualsAddingAll(t *testing.T) {
	merged := sketchOf(0, 5000)
	merged.Merge(sketchOf(1000, 90_000))
	require.Equal(t, sketchOf(0, 90_000).Bytes(), merged.Bytes())
}

func TestStoredForm(t *testing.T) {
	require.Equal(t, []byte{1, 3, 3, 0, 0, 0x1e, 0xcc, 0x93}, New().Bytes())
	require.Len(t, sketchOf(0, 10).Bytes(), 16+8*10)
	require.Len(t, sketchOf(0, 10_000).Bytes(), 24+8*keptHashes)
}
