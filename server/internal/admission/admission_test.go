package admission

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const limit = 1 << 30

type budget struct{ used atomic.Int64 }

func (*budget) Limit() int64  { return limit }
func (b *budget) Used() int64 { return b.used.Load() }

// enter returns a channel that gets the ticket, which it has at once unless the statement waits.
func enter(ctx context.Context, q *Queue, request Request) chan *Ticket {
	admitted := make(chan *Ticket, 1)
	go func() {
		ticket, _ := q.Enter(ctx, request)
		admitted <- ticket
	}()
	synctest.Wait()
	return admitted
}

var small = Request{Bytes: func() int64 { return 1000 }}

func TestLargeStatementsWaitInOrderAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := &budget{}
		q := NewQueue(memory)
		first := <-enter(t.Context(), q, Request{})
		memory.used.Store(limit * 9 / 10)
		second, third := enter(t.Context(), q, Request{}), enter(t.Context(), q, Request{})
		time.Sleep(time.Minute)
		require.Empty(t, second)
		require.Len(t, enter(t.Context(), q, small), 1)

		require.True(t, first.Leave())
		synctest.Wait()
		require.Len(t, second, 1, "one always runs, whatever is used")
		require.Empty(t, third)
		memory.used.Store(0)
		time.Sleep(2 * pollInterval)
		require.Len(t, third, 1)
	})
}

func TestLongStatementsThatUseLittleHoldNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(&budget{})
		for range 3 {
			require.Len(t, enter(t.Context(), q, Request{}), 1)
		}
		fourth := enter(t.Context(), q, Request{})
		require.Empty(t, fourth)
		time.Sleep(settleTime + 2*pollInterval)
		require.Len(t, fourth, 1)
	})
}

func TestAloneWaitsForOthersAndKeepsThemOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(&budget{})
		first := <-enter(t.Context(), q, Request{})
		alone := enter(t.Context(), q, Request{Alone: true, Bytes: small.Bytes})
		ctx, cancel := context.WithCancel(t.Context())
		later := enter(ctx, q, Request{})
		require.Empty(t, alone)
		first.Leave()
		time.Sleep(time.Minute)
		require.Empty(t, later)
		cancel()
		require.Nil(t, <-later)
		require.False(t, (<-alone).Leave())
		require.Empty(t, append(q.waiting, q.running...))
	})
}

func TestBackgroundWorkThatWaitsHoldsUpNoStatement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := &budget{}
		q := NewQueue(memory)
		first := <-enter(t.Context(), q, Request{})
		time.Sleep(settleTime)
		memory.used.Store(limit * 7 / 10)
		task := enter(t.Context(), q, Request{Background: true})
		medium := enter(t.Context(), q, Request{Bytes: func() int64 { return limit / 20 }})
		require.Len(t, medium, 1)
		large := enter(t.Context(), q, Request{})
		running, waiting := q.Len()
		require.Equal(t, []int{2, 1}, []int{running, waiting})

		(<-medium).Leave()
		first.Leave()
		synctest.Wait()
		require.Empty(t, task)
		(<-large).Leave()
		require.NotNil(t, <-task)
	})
}
