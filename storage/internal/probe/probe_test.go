package probe

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"lakesql/storage/internal/blob"
)

func TestProbeFindsWhatFillsTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := make(chan struct{}, 6)
		var readBytes atomic.Int64
		prober := Prober{
			Objects: []blob.Object{{SizeBytes: 1 << 20}, {SizeBytes: 5000}}, LimitBytes: 1 << 40,
			Read: func(_ context.Context, object blob.Object, piece blob.Piece) error {
				lanes <- struct{}{}
				time.Sleep(30*time.Millisecond + 20*time.Millisecond*time.Duration(len(piece.Into))>>20)
				<-lanes
				if readBytes.Add(int64(len(piece.Into))); piece.Offset+int64(len(piece.Into)) > object.SizeBytes {
					return blob.ErrChanged
				}
				return nil
			},
		}
		report, err := prober.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, Latency{1 << 20, 50 * time.Millisecond, 50 * time.Millisecond}, report.Latencies[3])
		require.Len(t, report.Latencies, 4)
		require.InEpsilon(t, 6*20<<20, report.Throughputs[3].BytesPerSecond, 0.05)
		require.Equal(t, 8, report.Requests)
		require.True(t, report.Filled)

		readBytes.Store(0)
		prober.LimitBytes = 50 << 20
		report, err = prober.Run(t.Context())
		require.NoError(t, err)
		require.False(t, report.Filled)
		require.Less(t, readBytes.Load(), int64(50+20)<<20)
	})
}
