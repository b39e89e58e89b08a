package pace

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWorkRestsOnlyWhileUsersAreBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secondOfWork := func(busyFor time.Duration) time.Duration {
			began := time.Now()
			pacer := New(func() bool { return time.Since(began) < busyFor })
			for range 1000 {
				time.Sleep(time.Millisecond)
				pacer.Yield(t.Context())
			}
			return time.Since(began)
		}
		require.Equal(t, time.Second, secondOfWork(0))
		require.Equal(t, 5*time.Second, secondOfWork(time.Hour))
		require.Equal(t, 1030*time.Millisecond, secondOfWork(50*time.Millisecond))
	})
}
