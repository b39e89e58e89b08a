package hedge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestPatienceIsThe95thPercentile(t *testing.T) {
	var p Policy
	require.Equal(t, priorFirstByte, p.Patience(0))
	for i := range 2 * keptSamples {
		firstByte := time.Duration(i%keptSamples) * time.Millisecond
		p.Observe(2<<20, firstByte, firstByte+40*time.Millisecond)
	}
	require.Equal(t, 243*time.Millisecond, p.Patience(0))
	require.Equal(t, (243+10*30)*time.Millisecond, p.Patience(10<<20), "bodies that are all alike get half as long again")
}

func TestBudget(t *testing.T) {
	var p Policy
	twins := 0
	for range 10_000 {
		p.Observe(1, time.Millisecond, time.Millisecond)
		if p.Allow(false) {
			twins++
		}
	}
	require.InDelta(t, 525, twins, 25)
	stalls := 0
	for p.Allow(true) {
		stalls++
	}
	require.InDelta(t, maxSavedTwins/2, stalls, 1, "the ordinary tail leaves half for stalls")
}
