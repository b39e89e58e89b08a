package queue

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river/rivertype"
	"github.com/stretchr/testify/require"

	"lakesql/catalog"
	"lakesql/govern/internal/ledger"
	"lakesql/govern/internal/policy"
)

type work func(ctx context.Context, run *Run) (string, error)

func (w work) Run(ctx context.Context, run *Run) (string, error) { return w(ctx, run) }

func (work) Finished(*Task) {}

// server is one of those that share a ledger.
type server struct {
	*Queue
	t *testing.T
}

var postgres = flag.String("postgres", "", "URI of an empty database, in place of SQLite")

func newLedger(t *testing.T) ledger.Location {
	if *postgres != "" {
		return ledger.Location{URI: *postgres, Schema: fmt.Sprintf("test_%x", rand.Uint64())}
	}
	return ledger.Location{URI: "sqlite:" + filepath.Join(t.TempDir(), "autopilot.db")}
}

func newServer(t *testing.T, location ledger.Location, handler work) server {
	l, err := ledger.Open(t.Context(), location, true)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	q, err := New(l, Options{Handler: handler, Now: time.Now, Poll: 10 * time.Millisecond})
	require.NoError(t, err)
	return server{q, t}
}

func (s server) started() server {
	require.NoError(s.t, s.Start(context.Background()))
	s.t.Cleanup(func() { require.NoError(s.t, s.Close()) })
	return s
}

func (s server) add(table string, task Task) int64 {
	if task.Table = (catalog.Name{Database: "d", Table: table}); task.Executor == "" {
		task.Executor = Local
	}
	added, err := s.Add(s.t.Context(), "", &task)
	require.NoError(s.t, err)
	require.True(s.t, added)
	return task.ID
}

func (s server) await(id int64, isReached func(*Task) bool) *Task {
	for {
		task, err := s.Get(s.t.Context(), id)
		require.NoError(s.t, err)
		if isReached(task) {
			return task
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func isRunning(t *Task) bool { return t.State == Running }

func hang(ctx context.Context, run *Run) (string, error) {
	run.Report(Running, "hanging")
	<-ctx.Done()
	return "", ctx.Err()
}

func succeed(context.Context, *Run) (string, error) { return "done", nil }

func TestATableHasOneActiveTaskOnAllServers(t *testing.T) {
	t.Parallel()
	var active [3]atomic.Int64
	var overlaps, runs atomic.Int64
	handler := func(_ context.Context, run *Run) (string, error) {
		count := &active[run.Table.Table[0]-'0']
		overlaps.Add(count.Add(1) - 1)
		defer count.Add(-1)
		runs.Add(1)
		time.Sleep(5 * time.Millisecond)
		return "", nil
	}
	location := newLedger(t)
	a, b := newServer(t, location, handler), newServer(t, location, handler)
	var ids []int64
	for table := range active {
		for kind := range policy.Manifests + 1 {
			ids = append(ids, a.add(fmt.Sprint(table), Task{Kind: kind}))
		}
	}
	added, err := b.Add(t.Context(), "", &Task{Table: catalog.Name{Database: "d", Table: "0"}, Kind: policy.Manifests, Executor: Local})
	require.NoError(t, err)
	require.False(t, added, "the table has an unfinished task of that kind")
	a.started()
	b.started()
	for _, id := range ids {
		require.Equal(t, Succeeded, a.await(id, (*Task).IsFinished).State)
	}
	require.Equal(t, []int64{0, int64(len(ids))}, []int64{overlaps.Load(), runs.Load()})
	require.NotEqual(t, a.IsLeader(), b.IsLeader())
}

func TestANewcomerDoesNotLeadWhateverTheClockSays(t *testing.T) {
	t.Parallel()
	location := newLedger(t)
	first := newServer(t, location, nil).started()
	_, err := first.Ledger.Exec(t.Context(), "UPDATE @servers SET started_ms = started_ms + 60000")
	require.NoError(t, err)
	second := newServer(t, location, nil).started()
	require.Equal(t, []bool{true, false}, []bool{first.IsLeader(), second.IsLeader()})
}

func TestTasksGoByScoreAndAStuckExecutorBlocksNoOther(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var order string
	s := newServer(t, newLedger(t), func(ctx context.Context, run *Run) (string, error) {
		if run.Table.Table[0] == '-' {
			return hang(ctx, run)
		}
		mu.Lock()
		defer mu.Unlock()
		order += run.Table.Table
		return "", nil
	})
	for i := range workers[Spark] + 1 {
		s.add(fmt.Sprint("-", i), Task{Executor: Spark, Score: 1e6})
	}
	// This leaves one local worker for the others.
	s.add("-", Task{Source: Manual, Score: 1e6})
	last := s.add("d", Task{Score: 0.1})
	s.add("b", Task{Score: 300})
	s.add("c", Task{Score: 100})
	s.add("a", Task{Source: Manual})
	s.started().await(last, (*Task).IsFinished)
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, "abcd", order)
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	t.Parallel()
	s := newServer(t, newLedger(t), func(_ context.Context, run *Run) (string, error) {
		if run.Attempts == 2 {
			panic("a bug")
		}
		return "", errors.New("no\x00luck")
	}).started()
	id := s.add("t", Task{})
	for attempt, pause := int64(1), firstBackOff; attempt < maxAttempts; attempt, pause = attempt+1, 4*pause {
		task := s.await(id, func(t *Task) bool { return t.Attempts == attempt && t.State == Created })
		require.GreaterOrEqual(t, task.NotBefore.Sub(task.StartedAt), pause)
		require.NoError(t, s.Wake(t.Context(), task.Table, time.Time{}))
	}
	task := s.await(id, (*Task).IsFinished)
	require.Equal(t, []any{Failed, "no\uFFFDluck"}, []any{task.State, task.Error})
}

func TestAWakeIsNotLostWhileRiverRecordsTheLastAttempt(t *testing.T) {
	t.Parallel()
	s := newServer(t, newLedger(t), nil)
	id := s.add("t", Task{})
	_, err := s.Ledger.Exec(t.Context(), "UPDATE @river_job SET state = 'running'")
	require.NoError(t, err)
	recording, err := s.Ledger.DB.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = recording.ExecContext(t.Context(), s.Ledger.SQL("UPDATE @river_job SET state = 'retryable'"))
	require.NoError(t, err)
	woken := make(chan error)
	go func() { woken <- s.wake(t.Context(), id) }()
	time.Sleep(100 * time.Millisecond) // for the retry to wait on the row
	require.NoError(t, recording.Commit())
	require.NoError(t, <-woken)
	job, err := s.river.JobGet(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, rivertype.JobStateAvailable, job.State)
}

func TestAnotherServerCancels(t *testing.T) {
	t.Parallel()
	location := newLedger(t)
	s, other := newServer(t, location, hang).started(), newServer(t, location, nil)
	running := s.add("t", Task{})
	require.Equal(t, "hanging", s.await(running, isRunning).Progress)
	waiting := s.add("t", Task{Kind: policy.Expiry})
	for _, id := range []int64{waiting, running} {
		require.NoError(t, other.Cancel(t.Context(), id, time.Now()))
		require.Equal(t, Cancelled, s.await(id, (*Task).IsFinished).State)
	}
}

func TestAStoppedServerHandsItsTaskBack(t *testing.T) {
	t.Parallel()
	location := newLedger(t)
	first := newServer(t, location, hang)
	require.NoError(t, first.Start(context.Background()))
	id := first.add("t", Task{})
	first.await(id, isRunning)
	require.NoError(t, first.Close())
	task := newServer(t, location, succeed).started().await(id, (*Task).IsFinished)
	require.Equal(t, []any{Succeeded, int64(1)}, []any{task.State, task.Attempts})
}

func TestTheTaskOfASilentServerIsTakenOverAndCannotCommit(t *testing.T) {
	t.Parallel()
	location, wakes, verdict := newLedger(t), make(chan struct{}), make(chan error, 1)
	frozen := newServer(t, location, func(ctx context.Context, run *Run) (string, error) {
		run.Report(Running, "")
		<-wakes
		_, err := run.BeforeCommit(context.WithoutCancel(ctx))
		verdict <- err
		return "", err
	}).started()
	id := frozen.add("t", Task{})
	frozen.await(id, isRunning)
	frozen.stop()
	frozen.helpers.Wait()

	heir := newServer(t, location, succeed).started()
	require.NoError(t, heir.recoverTasks(t.Context()))
	require.Equal(t, frozen.server, heir.await(id, isRunning).Server, "its lease hasn't ended")
	for _, statement := range []string{"UPDATE @river_job SET attempted_at = '2000-01-01 00:00:00'", "UPDATE @servers SET expires_ms = 0 WHERE id = '" + frozen.server + "'"} {
		_, err := heir.Ledger.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	require.NoError(t, heir.recoverTasks(t.Context()))
	task := heir.await(id, (*Task).IsFinished)
	require.Equal(t, []any{Succeeded, int64(2), heir.server}, []any{task.State, task.Attempts, task.Server})
	close(wakes)
	require.ErrorIs(t, <-verdict, errDisowned)
}

func TestACommitWaitsForATransactionThatBeganMeanwhile(t *testing.T) {
	t.Parallel()
	held := make(chan struct{})
	s := newServer(t, newLedger(t), func(ctx context.Context, run *Run) (string, error) {
		run.Report(Running, "")
		<-held
		_, err := run.BeforeCommit(ctx)
		return "", err
	}).started()
	id := s.add("t", Task{})
	s.await(id, isRunning)
	release, err := s.Ledger.Hold(t.Context(), catalog.Name{Database: "D", Table: "T"}, false)
	require.NoError(t, err)
	close(held)
	require.Equal(t, Running, s.await(id, func(t *Task) bool { return t.Progress != "" || t.IsFinished() }).State)
	release()
	require.Equal(t, Succeeded, s.await(id, (*Task).IsFinished).State)
}

func TestANewerFormatIsRefused(t *testing.T) {
	location := newLedger(t)
	_, err := ledger.Open(t.Context(), location, false)
	require.ErrorIs(t, err, ledger.ErrAbsent)
	_, err = newServer(t, location, nil).Ledger.Exec(t.Context(), "UPDATE @format SET version = 2")
	require.NoError(t, err)
	_, err = ledger.Open(t.Context(), location, true)
	require.ErrorContains(t, err, "a newer lakesql wrote it: its format version is 2")
}
