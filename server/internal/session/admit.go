package session

import (
	"strings"
	"time"

	"lakesql/exec"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/planner"
	"lakesql/server/internal/admission"
)

// bytesPerRow guesses a statement's memory from its tables' rows: a key and a few values, were all kept.
const bytesPerRow = 32

// maxProfiledBytes bounds the statements that get a profile, since spelling a deep expression takes quadratic time.
const maxProfiledBytes = 32 << 10

// start begins a query, once there is memory for it.
func (st *statement) start(query *planner.Query) (*exec.Result, error) {
	if err := st.admitReader(); err != nil {
		return nil, err
	}
	started := time.Now()
	running, err := query.Start(st.ctx, st.host.executor)
	if err == nil && len(st.lakeTables()) > 0 && len(st.ctx.Query()) <= maxProfiledBytes {
		st.profile = func() string {
			defer sqlerr.Catch(new(error)) // the statement has ended well, and stays so
			running.Close()
			return strings.Join(query.Profile(running, time.Since(started)), "\n")
		}
	}
	return running, err
}

// lakeTables returns the tables that the statement's plans read.
func (st *statement) lakeTables() (tables []lake.Table) {
	for key := range st.opened.Range {
		if table, ok := key.(*lake.Table); ok {
			tables = append(tables, *table)
		}
	}
	return tables
}

// admitReader is admit for a statement that needs much memory only if it reads large tables.
func (st *statement) admitReader() error {
	tables := st.lakeTables()
	if len(tables) == 0 {
		return nil
	}
	return st.admit(func() (bytes int64) {
		for _, table := range tables {
			statistics, _ := table.Statistics(st.ctx) // the scan will meet the same fault, and report it
			bytes += int64(statistics.Rows) * bytesPerRow
		}
		return bytes
	})
}

// admit waits for the statement's turn, unless it has had that. A nil guess stands for a large need.
func (st *statement) admit(guess func() int64) (err error) {
	if st.ticket != nil {
		return nil
	}
	var waitingSince time.Time
	st.ticket, err = st.host.queue.Enter(st.ctx, admission.Request{Bytes: guess, Alone: st.alone, Waiting: func() {
		waitingSince = time.Now()
		st.activity.SetState("waiting for memory")
	}})
	if !waitingSince.IsZero() {
		st.outcome.Queued += time.Since(waitingSince)
		st.activity.SetState("executing")
	}
	return err
}

// leave gives up the statement's turn, and reports whether others ran beside it.
func (st *statement) leave() (crowded bool) {
	if st.ticket != nil {
		crowded, st.ticket = st.ticket.Leave(), nil
	}
	return crowded
}

// mayFitAlone reports whether a run failed for memory that others held, and if so has the next run wait for them.
func (st *statement) mayFitAlone(err error) bool {
	if sqlerr.CodeOf(err) != sqlerr.OutOfMemory || st.alone || !st.leave() {
		return false
	}
	st.alone = true
	return true
}
