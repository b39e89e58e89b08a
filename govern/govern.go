// Package govern keeps tables healthy: it runs the maintenance procedures of
// CALL, with Spark's names, arguments and results, and its Autopilot runs them unasked.
//
// Invariants:
//   - A rewrite changes files, never rows, and commits through the same layer as
//     any writer. Where the two collide, the rewrite yields and starts again.
//   - A file is deleted only after the table's newest metadata was found not to
//     need it, and only if it is the table's own (sweep.go).
//   - A cancelled call removes what it wrote and hasn't committed.
//
// It serves lakesql's other layers, and may change in any release. Embed package server.
package govern

import (
	"context"
	"fmt"
	"time"

	"lakesql/catalog"
	"lakesql/exec"
	"lakesql/internal/lake"
	"lakesql/internal/memory"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/storage"
)

// Options are what all calls share.
type Options struct {
	Store    *storage.Client
	Catalog  *catalog.Catalog
	Engine   *exec.Engine
	Budget   *memory.Budget
	Workers  int    // 0 means one for each CPU
	SpillDir string // empty means the system's temporary folder
	Spark    *Spark // nil if there is none
}

// Governor runs procedures. It is safe for concurrent use.
type Governor struct {
	options Options
	reads   readLog
}

// New returns a governor, which uses the options' parts but doesn't own them.
func New(options Options) *Governor {
	return &Governor{options: options, reads: readLog{catalog: options.Catalog}}
}

// Session is what a call needs from whoever makes it. Only Table is required.
type Session struct {
	// Table is the call's table, qualified.
	Table catalog.Name
	// TimeZone is that of a time that names none. Nil means UTC.
	TimeZone *time.Location
	// Filter returns what a condition on the table means for pruning, or nil if
	// it means nothing, and whether that is all that it means.
	Filter func(condition string) (predicate lake.Predicate, exact bool, err error)
	// CheckLocation refuses a folder or file that the caller may not write, adopt or clean.
	CheckLocation func(url string) error
	// Tag is the same in each attempt of a task, and lets one stop what a killed one has left running on Spark.
	Tag string
	// Progress and Warn may be called from several goroutines.
	Progress func(Progress)
	Warn     sqlerr.Warn

	background *background
}

// Progress says how far a call has come. Total is 0 while it is unknown.
type Progress struct {
	Stage       string
	Done, Total int64
}

func (p Progress) String() string {
	if p.Total <= 0 {
		return p.Stage
	}
	return fmt.Sprintf("%s: %d%%", p.Stage, min(100, 100*p.Done/p.Total))
}

// Run runs a call to its end, and returns rows of its Columns.
func (g *Governor) Run(ctx context.Context, call *Call, session Session) (result [][]types.Value, err error) {
	defer sqlerr.Catch(&err)
	j := newJob(storage.WithBackground(ctx), g, call, session)
	for _, name := range sparkOnly {
		if call.arguments.Has(name) && !j.isOnSpark() {
			j.warn("%s tunes Spark, and has no effect here", name)
		}
	}
	if !call.CreatesTable() {
		if err := j.open(); err != nil {
			return nil, err
		}
	}
	run := call.procedure.run
	if j.isOnSpark() {
		run = func(j *job) error { return j.runOnSpark(call.name) }
	} else if j.table != nil && j.table.IsPaimon() {
		run = func(j *job) error { return j.runOnPaimon(call.name) }
	} else if j.table != nil && j.table.IsFileset() {
		run = func(j *job) error { return j.runOnFileset(call.name) }
	}
	if err := run(j); err != nil {
		return nil, err
	}
	return j.result, nil
}

// NoteRead records that a query read the files of a table that filter may
// match, so that apply_lifecycle leaves their partitions hot. It doesn't block.
func (g *Governor) NoteRead(table *catalog.Table, filter lake.Predicate) { g.reads.note(table, filter) }

// Close stores what NoteRead has gathered.
func (g *Governor) Close() error { return g.reads.flush(context.Background()) }
