package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"lakesql/catalog"
	"lakesql/govern/internal/argument"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/storage"
)

const (
	// maxAttempts bounds how often a procedure starts again after yielding to another writer.
	maxAttempts  = 5
	attemptPause = 20 * time.Millisecond
)

// job is one run of a call.
type job struct {
	Options
	session Session
	reads   *readLog
	ctx     context.Context

	args   argument.Set
	dryRun bool
	// table is the version that the job plans on.
	table *catalog.Table

	columns []lake.Column
	result  [][]types.Value
}

func newJob(ctx context.Context, g *Governor, call *Call, session Session) *job {
	session.TimeZone = cmp.Or(session.TimeZone, time.UTC)
	options := g.options
	if session.background != nil {
		options.Engine, options.Workers = session.background.engine, session.background.workers
	}
	return &job{Options: options, session: session, reads: &g.reads, ctx: ctx, args: call.arguments, dryRun: call.isDryRun(), columns: call.Columns()}
}

func (j *job) open() (err error) {
	if j.table, err = j.Catalog.LoadTable(j.ctx, j.session.Table); err != nil {
		return err
	} else if b := j.session.background; b != nil && b.uuid != "" && b.uuid != j.table.UUID() {
		return errOtherTable(j.table)
	}
	return j.checkLocations(j.table.Folders()...)
}

func errOtherTable(table *catalog.Table) error {
	return fmt.Errorf("the name %s was given to another table meanwhile", table.Name())
}

// current returns the table's newest version.
func (j *job) current() (*catalog.Table, error) {
	table, err := j.Catalog.LoadTable(j.ctx, j.table.Name())
	if err == nil && table.UUID() != j.table.UUID() {
		return nil, errOtherTable(table)
	}
	return table, err
}

// persist runs work, and again on the newest version if it lost to another
// writer, or if the version that it was reading expired under it.
func (j *job) persist(work func() error) error {
	for attempt := 1; ; attempt++ {
		rows := len(j.result)
		err := work()
		isConflict := errors.Is(err, catalog.ErrConflict)
		if !isConflict && !errors.Is(err, storage.ErrNotFound) || attempt == maxAttempts {
			return err
		}
		select {
		case <-time.After(rand.N(attemptPause << attempt)):
		case <-j.ctx.Done():
			return context.Cause(j.ctx)
		}
		newest, loadErr := j.current()
		if loadErr != nil || !isConflict && newest.MetadataFile() == j.table.MetadataFile() {
			return err
		}
		j.table, j.result = newest, j.result[:rows]
	}
}

// change stages something, and commits it unless this is a dry run.
func (j *job) change(stage func(*catalog.Transaction) error) (*catalog.Transaction, error) {
	tx, err := j.table.Begin()
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(j.ctx)
	if err := stage(tx); err != nil || j.dryRun {
		return tx, err
	}
	j.stage("committing", 0)
	return tx, j.commit(tx)
}

// commit lets a task of the autopilot wait for the transactions that it could make fail.
func (j *job) commit(tx *catalog.Transaction) error {
	if b := j.session.background; b != nil && b.beforeCommit != nil {
		done, err := b.beforeCommit(j.ctx)
		if err != nil {
			return err
		}
		defer done()
	}
	return tx.Commit(j.ctx)
}

func (j *job) checkLocations(urls ...string) error {
	for _, url := range urls {
		if j.session.CheckLocation != nil {
			if err := j.session.CheckLocation(url); err != nil {
				return err
			}
		}
	}
	return nil
}

// filter returns the predicate of the argument where, or nil if there is none.
func (j *job) filter() (lake.Predicate, error) {
	if !j.args.Has(where.Name) {
		return nil, nil
	} else if j.session.Filter == nil {
		return nil, argument.Errorf("where can't be used here")
	}
	condition := j.args.Text(where.Name)
	predicate, exact, err := j.session.Filter(condition)
	if err == nil && !exact {
		err = argument.Errorf("where picks files by their statistics, which can't decide %q; compare plain columns with constants, "+
			"using =, <>, <, >, BETWEEN, IN, IS NULL, LIKE 'prefix%%', AND and OR", condition)
	}
	return predicate, err
}

// version returns the one that the argument snapshot_id names.
func (j *job) version() catalog.Version {
	if !j.args.Has(snapshotID.Name) {
		return catalog.Version{}
	}
	return catalog.Version{SnapshotID: new(j.args.Int(snapshotID.Name, 0))}
}

func (j *job) warn(format string, args ...any) {
	if j.session.Warn != nil {
		j.session.Warn(sqlerr.Unknown, fmt.Sprintf(format, args...))
	}
}

// stage reports that some work begins, and returns a function that counts it off from any goroutine.
func (j *job) stage(name string, total int64) (advance func(int64)) {
	report := j.stages(total)
	report(name, 0)
	return func(more int64) { report(name, more) }
}

// stages is stage for work that goes by several names.
func (j *job) stages(total int64) (advance func(name string, more int64)) {
	var done atomic.Int64
	return func(name string, more int64) {
		if j.session.Progress != nil {
			j.session.Progress(Progress{Stage: name, Done: done.Add(more), Total: total})
		}
	}
}

// inParallel runs work for each index below count, and stops at its first failure.
func (j *job) inParallel(count int, limit int64, work func(ctx context.Context, i int) error) error {
	workers, ctx := errgroup.WithContext(j.ctx)
	workers.SetLimit(int(min(limit, 1024)))
	for i := range count {
		workers.Go(func() (err error) {
			defer sqlerr.Catch(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, i)
		})
	}
	return workers.Wait()
}

func (j *job) addRow(cells ...any) { j.result = append(j.result, rowOf(j.columns, cells...)) }

// rowOf converts cells, of which nil and the zero time are NULL.
func rowOf(columns []lake.Column, cells ...any) []types.Value {
	row := make([]types.Value, len(cells))
	for i, cell := range cells {
		t := columns[i].Type
		switch row[i] = types.NullValue(t); cell := cell.(type) {
		case string:
			row[i] = types.StringValue(cell)
		case bool:
			row[i] = types.BoolValue(cell)
		case float64:
			row[i] = types.DoubleValue(cell)
		case int:
			row[i] = types.IntValue(t, int64(cell))
		case int64:
			row[i] = types.IntValue(t, cell)
		case time.Time:
			row[i].N, row[i].Null = types.Wide(cell.UnixMicro()), cell.IsZero()
		}
	}
	return row
}

// nullIfZero stands for an id or a size that isn't known.
func nullIfZero[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}
