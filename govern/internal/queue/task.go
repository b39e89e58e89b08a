package queue

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"lakesql/catalog"
	"lakesql/govern/internal/ledger"
	"lakesql/govern/internal/policy"
)

// State is how far a task has come.
type State string

// The states. A task that is retried or postponed is Created again.
const (
	Created    State = "created"
	Submitting State = "submitting"
	Running    State = "running"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Cancelled  State = "cancelled"
)

// The executors.
const (
	Local = "local"
	Spark = "spark"
)

// Manual is the Source of a task that a user asked for. It goes before all others.
const Manual = "manual"

// Task is one piece of work on one table.
type Task struct {
	ID    int64
	Table catalog.Name
	// UUID tells the table from a later one of its name.
	UUID     string
	Kind     policy.Kind
	Executor string
	// Source says what had the table examined, and Reason what was found.
	Source, Reason string
	Statement      string
	// Basis is equal for tasks that would do the same work.
	Basis string
	// Score is the expected benefit over the cost.
	Score float64
	Bytes int64

	State    State
	Attempts int64
	// A time is zero until it has come.
	CreatedAt, NotBefore, StartedAt, FinishedAt time.Time
	Server, Progress, Result, Error             string
	// IsCancelled says that a user has cancelled it, though it may not have stopped yet.
	IsCancelled bool
}

// IsFinished reports whether the state is final.
func (t *Task) IsFinished() bool { return !t.FinishedAt.IsZero() }

const selectTasks = `SELECT id, db, tbl, uuid, kind, executor, source, reason, statement, basis, score, bytes, state, attempts,
	created_ms, not_before_ms, started_ms, finished_ms, server, progress, result, error, is_cancelled FROM @tasks `

// moment scans milliseconds, of which 0 is the zero time.
type moment struct{ *time.Time }

func (m moment) Scan(value any) error {
	if millis, _ := value.(int64); millis != 0 {
		*m.Time = time.UnixMilli(millis)
	}
	return nil
}

// scanTask returns nil if there is no row.
func scanTask(scan ledger.Scanner) (*Task, error) {
	t, kind := &Task{}, []byte(nil)
	err := scan(&t.ID, &t.Table.Database, &t.Table.Table, &t.UUID, &kind, &t.Executor, &t.Source, &t.Reason, &t.Statement, &t.Basis, &t.Score, &t.Bytes,
		&t.State, &t.Attempts, moment{&t.CreatedAt}, moment{&t.NotBefore}, moment{&t.StartedAt}, moment{&t.FinishedAt},
		&t.Server, &t.Progress, &t.Result, &t.Error, &t.IsCancelled)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return t, t.Kind.UnmarshalText(kind)
}

// Tasks reads and cancels tasks, which takes no running Queue.
type Tasks struct{ Ledger *ledger.Ledger }

// Get returns a task, or nil.
func (s Tasks) Get(ctx context.Context, id int64) (*Task, error) {
	return scanTask(s.Ledger.Row(ctx, selectTasks+"WHERE id = $1", id))
}

// Last returns a table's newest task of a kind, or nil.
func (s Tasks) Last(ctx context.Context, table catalog.Name, kind policy.Kind) (*Task, error) {
	return scanTask(s.Ledger.Row(ctx, selectTasks+"WHERE db = $1 AND tbl = $2 AND kind = $3 ORDER BY id DESC LIMIT 1", table.Database, table.Table, kind.String()))
}

// Each visits all tasks, oldest first. Visit must not use the ledger.
func (s Tasks) Each(ctx context.Context, visit func(*Task)) error {
	return s.each(ctx, "ORDER BY id", visit)
}

func (s Tasks) each(ctx context.Context, clauses string, visit func(*Task)) error {
	return s.Ledger.Each(ctx, func(scan ledger.Scanner) error {
		task, err := scanTask(scan)
		if err == nil {
			visit(task)
		}
		return err
	}, selectTasks+clauses)
}

// Count returns how many tasks wait and how many run, by executor.
func (s Tasks) Count(ctx context.Context) (waiting, running map[string]int64, err error) {
	waiting, running = map[string]int64{Local: 0, Spark: 0}, map[string]int64{Local: 0, Spark: 0}
	err = s.Ledger.Each(ctx, func(scan ledger.Scanner) error {
		var executor string
		var all, active int64
		err := scan(&executor, &all, &active)
		waiting[executor], running[executor] = all-active, active
		return err
	}, "SELECT executor, COUNT(*), COUNT(*) FILTER (WHERE "+ledger.IsActive+") FROM @tasks WHERE finished_ms = 0 GROUP BY executor")
	return waiting, running, err
}

// Cancel ends a task that waits, and tells the server of one that runs to stop it.
func (s Tasks) Cancel(ctx context.Context, id int64, now time.Time) error {
	_, err := s.Ledger.Exec(ctx, `UPDATE @tasks SET is_cancelled = TRUE, progress = '',
		finished_ms = CASE state WHEN 'created' THEN $2 ELSE finished_ms END, state = CASE state WHEN 'created' THEN 'cancelled' ELSE state END
		WHERE id = $1 AND finished_ms = 0`, id, now.UnixMilli())
	return err
}

// CancelWaiting ends those of a table's tasks that aren't active.
func (s Tasks) CancelWaiting(ctx context.Context, table catalog.Name, uuid, why string, now time.Time) error {
	_, err := s.Ledger.Exec(ctx, `UPDATE @tasks SET state = 'cancelled', progress = '', result = $4, finished_ms = $5
		WHERE db = $1 AND tbl = $2 AND uuid = $3 AND state = 'created'`, table.Database, table.Table, uuid, why, now.UnixMilli())
	return err
}

// Finished tasks are kept this long, and this many.
const (
	keptFor   = 7 * 24 * time.Hour
	keptTasks = 100_000
)

// Prune removes old tasks, and what else of the ledger is spent.
func (s Tasks) Prune(ctx context.Context, now time.Time) error {
	var newestUnwanted int64
	err := ledger.IgnoreNoRows(s.Ledger.Row(ctx, "SELECT id FROM @tasks ORDER BY id DESC LIMIT 1 OFFSET $1", keptTasks)(&newestUnwanted))
	prune := func(statement string, args ...any) {
		if err == nil {
			_, err = s.Ledger.Exec(ctx, statement, args...)
		}
	}
	prune("DELETE FROM @tasks WHERE finished_ms > 0 AND (finished_ms < $1 OR id <= $2)", now.Add(-keptFor).UnixMilli(), newestUnwanted)
	prune("DELETE FROM @spending WHERE day < $1", int64(ledger.DayOf(now))-1)
	prune("DELETE FROM @holds WHERE expires_ms < @now")
	prune("DELETE FROM @servers WHERE expires_ms < @now")
	return err
}
