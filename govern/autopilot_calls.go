package govern

import (
	"cmp"
	"context"
	"maps"
	"time"

	"lakesql/catalog"
	arg "lakesql/govern/internal/argument"
	"lakesql/govern/internal/ledger"
	"lakesql/govern/internal/policy"
	"lakesql/govern/internal/queue"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
)

const (
	pauseColumns   = "scope text, state text"
	outcomeColumns = "task_id long, kind text, state text, reason text, outcome text"
)

var anyTable = arg.Parameter{Name: "table", Kind: arg.Text}

// controls steer the autopilot. Their parameters are all that they take.
var controls = map[string]procedure{
	"autopilot_pause":  {parameters: []arg.Parameter{anyTable}, columns: pauseColumns},
	"autopilot_resume": {parameters: []arg.Parameter{anyTable}, columns: pauseColumns},
	"autopilot_run": {columns: outcomeColumns, parameters: []arg.Parameter{
		{Name: "table", Kind: arg.Text, Required: true}, {Name: "kind", Kind: arg.Text, Choices: policy.KindNames}, {Name: "wait", Kind: arg.Flag},
	}},
	"autopilot_cancel": {parameters: []arg.Parameter{{Name: "task_id", Kind: arg.Positive, Required: true}}, columns: outcomeColumns},
}

func init() { maps.Copy(procedures, controls) }

// Steers reports whether the call is one for Autopilot.Steer.
func (c *Call) Steers() bool { return c.procedure.run == nil }

// HasTable reports whether the call names one.
func (c *Call) HasTable() bool { return c.arguments.Has("table") }

// Driver is the user who steers.
type Driver struct {
	// Table is the call's, qualified, or zero if it names none.
	Table catalog.Name
	// Sees reports whether the user may know of a table's tasks.
	Sees func(catalog.Name) bool
	// Check refuses unless the user may maintain a table, or with the zero name all.
	Check func(catalog.Name) error
}

// steering is one call of a control.
type steering struct {
	*Autopilot
	Driver
	ctx   context.Context
	tasks queue.Tasks
	call  *Call
	rows  [][]types.Value
}

// Steer runs a call that Steers, and returns rows of its Columns.
func (a *Autopilot) Steer(ctx context.Context, call *Call, driver Driver) ([][]types.Value, error) {
	if call.name != "autopilot_cancel" {
		if err := driver.Check(driver.Table); err != nil {
			return nil, err
		}
	}
	l, err := a.state(ctx, 0)
	if err != nil {
		return nil, err
	} else if l == nil || a.pilot == nil && call.name == "autopilot_run" {
		return nil, sqlerr.New(sqlerr.NotSupported, "the autopilot is off here: it runs in lakesql serve, unless that has --autopilot off")
	}
	s := &steering{Autopilot: a, Driver: driver, ctx: ctx, tasks: queue.Tasks{Ledger: l}, call: call}
	switch call.name {
	case "autopilot_run":
		err = s.runNow()
	case "autopilot_cancel":
		err = s.cancel(call.arguments.Int("task_id", 0))
	default:
		err = s.setPaused(l, call.name == "autopilot_pause")
	}
	return s.rows, err
}

func (s *steering) setPaused(l *ledger.Ledger, isPaused bool) error {
	scope, state := "all tables", "resumed"
	if s.call.HasTable() {
		table, err := s.catalog.LoadTable(s.ctx, s.Table)
		// The pause of a table that is gone can still be ended.
		if scope = s.Table.String(); err == nil {
			scope = table.Name().String()
		} else if pauses, _ := l.Pauses(s.ctx); isPaused || !pauses[ledger.Key(s.Table)] {
			return err
		}
	}
	if err := l.SetPaused(s.ctx, s.Table, isPaused); err != nil {
		return err
	}
	stillPaused, err := l.IsPaused(s.ctx, s.Table)
	if isPaused {
		state = "paused"
	} else if stillPaused {
		state = "paused with all tables"
	}
	if s.rows = append(s.rows, rowOf(s.call.Columns(), scope, state)); err == nil && s.pilot != nil {
		err = s.pilot.ReadPauses(s.ctx)
	}
	return err
}

func (s *steering) runNow() error {
	var kinds policy.Set
	if kind := new(policy.Kind); kind.UnmarshalText([]byte(s.call.arguments.Text("kind"))) == nil {
		kinds = kind.Set()
	}
	// What a rewrite would outdate gives way to it, and gets its turn in a later round. No kind has two.
	for skipped, goesOn := policy.Set(0), true; goesOn; skipped |= policy.Every &^ policy.Harmless {
		tasks, err := s.pilot.RunNow(s.ctx, s.Table, kinds, skipped)
		if err != nil {
			return err
		}
		goesOn = false
		for _, task := range tasks {
			// One that waits for a retry or a transaction may do so for long, and that transaction may be the caller's.
			task, err := s.report(task.ID, func(t *queue.Task) bool { return !s.call.arguments.Flag("wait", true) || !t.NotBefore.IsZero() })
			if err != nil {
				return err
			}
			skipped |= task.Kind.Set()
			goesOn = goesOn || kinds == 0 && task.Kind.Rewrites() && task.State == queue.Succeeded
		}
	}
	return nil
}

func (s *steering) cancel(id int64) error {
	task, err := s.tasks.Get(s.ctx, id)
	switch {
	case err != nil:
		return err
	case task == nil || !s.Sees(task.Table):
		return arg.Errorf("there is no task %d in system.tasks", id)
	}
	if err := s.Check(task.Table); err != nil {
		return err
	} else if task.IsFinished() {
		return arg.Errorf("task %d has already ended as %s", id, task.State)
	} else if err := s.tasks.Cancel(s.ctx, id, s.now()); err != nil {
		return err
	}
	// The task's server may be dead.
	deadline := time.Now().Add(5 * time.Second)
	if task, err = s.report(id, func(*queue.Task) bool { return time.Now().After(deadline) }); err == nil && s.pilot != nil {
		s.pilot.Review(task)
	}
	return err
}

// report adds a task to the result, once it has ended or isEnough.
func (s *steering) report(id int64, isEnough func(*queue.Task) bool) (*queue.Task, error) {
	for {
		task, err := s.tasks.Get(s.ctx, id)
		if task == nil {
			return nil, cmp.Or(err, arg.Errorf("there is no task %d in system.tasks", id))
		} else if task.IsFinished() || isEnough(task) {
			outcome := nullIfZero(cmp.Or(task.Result, task.Error, task.Progress))
			s.rows = append(s.rows, rowOf(s.call.Columns(), id, task.Kind.String(), string(task.State), task.Reason, outcome))
			return task, nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-s.ctx.Done():
			return nil, context.Cause(s.ctx)
		}
	}
}
