package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"lakesql/catalog"
	"lakesql/exec"
	"lakesql/govern/internal/compact"
	"lakesql/govern/internal/examine"
	"lakesql/govern/internal/pace"
	"lakesql/govern/internal/pilot"
	"lakesql/govern/internal/policy"
	"lakesql/govern/internal/queue"
	"lakesql/internal/lake"
	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/storage"
)

// pilotLake gives the autopilot the catalog's tables, and the procedures of CALL.
type pilotLake struct {
	*catalog.Catalog
	AutopilotHost
	governor *Governor
	// engine has workers of its own, which can pause for users' queries.
	engine  *exec.Engine
	workers int
}

func newPilotLake(g *Governor, host AutopilotHost) *pilotLake {
	workers := max(cmp.Or(g.options.Workers, runtime.GOMAXPROCS(0))/2, 1)
	return &pilotLake{g.options.Catalog, host, g, g.options.Engine.Fork(workers), workers}
}

func (l *pilotLake) Open(ctx context.Context, name catalog.Name) (pilot.Table, error) {
	table, err := l.LoadTable(ctx, name)
	if err != nil {
		return nil, err
	}
	return pilotTable{table, l}, nil
}

// background is what sets a call of the autopilot's apart.
type background struct {
	engine  *exec.Engine
	workers int
	// files, unless nil, are the URLs of the only data files that may be rewritten.
	files map[string]bool
	// uuid, unless empty, is that of the table whose policy allows the call.
	uuid string
	// beforeCommit may be nil.
	beforeCommit func(context.Context) (done func(), err error)
}

func (l *pilotLake) session(ctx context.Context, table catalog.Name) Session {
	pacer := pace.New(l.IsBusy)
	return Session{
		Table: table, CheckLocation: l.CheckLocation, background: &background{engine: l.engine, workers: l.workers},
		Progress: func(progress Progress) {
			// What has no total is waiting for storage or for Spark, or committing.
			if progress.Total > 0 && progress.Stage != stageOnSpark {
				pacer.Yield(ctx)
			}
		},
	}
}

func bindTask(call examine.Call) (*Call, error) {
	texts := func(texts ...string) []types.Value { return plan.Map(texts, types.StringValue) }
	arguments := []Argument{{Values: texts(call.Table.String())}}
	if call.SortOrder != "" {
		arguments = append(arguments, Argument{Name: "sort_order", Values: texts(call.SortOrder)})
	}
	if call.Options != nil {
		arguments = append(arguments, Argument{Name: "options", Form: Map, Values: texts(call.Options...)})
	}
	if call.OnSpark {
		arguments = append(arguments, Argument{Name: executor.Name, Values: texts(queue.Spark)})
	}
	if call.DryRun {
		arguments = append(arguments, Argument{Name: dryRun.Name, Values: texts("true")})
	}
	return Bind([]string{call.Procedure}, arguments)
}

func (l *pilotLake) Inspect(ctx context.Context, described examine.Call) ([][]types.Value, error) {
	call, err := bindTask(described)
	if err != nil {
		return nil, err
	}
	return l.governor.Run(ctx, call, l.session(ctx, described.Table))
}

func (l *pilotLake) Rules(table *catalog.Table) (compact.Rules, error) {
	return (&job{table: table}).dataRules()
}

func (l *pilotLake) CountDistinct(ctx context.Context, rows lake.Table, columns []int) ([]int64, error) {
	sketches, err := newJob(ctx, l.governor, &Call{}, l.session(ctx, catalog.Name{})).sketch(rows, columns)
	return plan.Map(sketches, func(sketch catalog.Sketch) int64 { return sketch.Distinct }), err
}

func (l *pilotLake) SparkTakes(procedure string, table *catalog.Table) bool {
	return l.governor.options.sparkTakes(procedure, table)
}

// pilotTable is a table of any format, to the autopilot.
type pilotTable struct {
	*catalog.Table
	lake *pilotLake
}

func (t pilotTable) Format() (name string, kinds policy.Set) {
	switch {
	case t.IsPaimon():
		// Its compaction is only reported on.
		return "paimon", policy.Compaction.Set() | policy.Lifecycle.Set() | policy.Orphans.Set()
	case t.IsFileset():
		return "fileset", policy.Lifecycle.Set()
	}
	return "iceberg", policy.Every
}

func (t pilotTable) Version() string {
	if t.IsPaimon() || t.IsFileset() {
		return fmt.Sprint(t.UUID(), t.MetadataFile(), t.Properties()) // their properties are kept apart from their snapshots
	}
	return t.MetadataFile()
}

func (t pilotTable) Examine(ctx context.Context, request examine.Request) (examine.Report, error) {
	for _, folder := range t.Folders() {
		if err := t.lake.CheckLocation(folder); err != nil {
			return examine.Report{}, err
		}
	}
	return examine.Table(storage.WithBackground(ctx), t.lake, t.Table, request)
}

// memoryPerByte guesses the memory of a rewrite from the size of its compressed files.
const memoryPerByte = 4

func (t pilotTable) Run(ctx context.Context, remedy *examine.Remedy, run *queue.Run) (result string, _ time.Time, err error) {
	call, err := bindTask(remedy.Call)
	if err != nil {
		return "", time.Time{}, err
	}
	if !remedy.Call.OnSpark {
		leave, err := t.lake.Admit(ctx, remedy.Bytes*memoryPerByte)
		if err != nil {
			return "", time.Time{}, err
		}
		defer leave()
		run.Report(queue.Running, "")
	}
	session := t.lake.session(ctx, t.Name())
	b := session.background
	session.Tag, b.files, b.uuid, b.beforeCommit = fmt.Sprint("task", run.ID), remedy.Call.Files, t.UUID(), run.BeforeCommit
	yield := session.Progress
	session.Progress = func(progress Progress) {
		if progress.Stage == stageSubmitting || progress.Stage == "planning" && remedy.Call.OnSpark {
			run.Report(queue.Submitting, progress.String())
		} else {
			run.Report(queue.Running, progress.String())
		}
		yield(progress)
	}
	rows, err := t.lake.governor.Run(ctx, call, session)
	if code := sqlerr.CodeOf(err); errors.Is(err, compact.ErrUnfaithful) || code == sqlerr.NotSupported || code == sqlerr.WrongArguments {
		err = queue.Verdict{State: queue.Failed, Why: err.Error()} // no other attempt would do better
	}
	if err != nil {
		return "", time.Time{}, err
	}
	after := time.Now()
	if table, err := t.lake.LoadTable(ctx, t.Name()); err == nil {
		after = snapshotTime(table)
	}
	return summarize(call, rows), after, nil
}

// snapshotTime returns that of an Iceberg table's current snapshot, or the zero time.
func snapshotTime(table *catalog.Table) time.Time {
	if snapshot, _ := table.Snapshot(catalog.Version{}); snapshot != nil { // another format has none
		return snapshot.Time
	}
	return time.Time{}
}

// summarize puts a call's result in one line.
func summarize(call *Call, rows [][]types.Value) string {
	var parts []string
	switch {
	case call.name == "remove_orphan_files":
		return fmt.Sprint("deleted_files_count=", len(rows))
	case call.name == "apply_lifecycle":
		files := map[string]int64{}
		for _, row := range rows {
			files[row[1].S] += row[2].N.Int64()
		}
		return fmt.Sprintf("expired_files_count=%d, moved_files_count=%d", files[string(expire)], files[string(moveCold)])
	case len(rows) > 0:
		for i, column := range call.Columns() {
			parts = append(parts, column.Name+"="+rows[0][i].String())
		}
	}
	return strings.Join(parts, ", ")
}
