package pilot

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"lakesql/govern/internal/examine"
	"lakesql/govern/internal/ledger"
	"lakesql/govern/internal/policy"
	"lakesql/govern/internal/queue"
	"lakesql/govern/internal/workload"
)

// handler runs tasks for the queue.
type handler struct{ *Pilot }

func obsolete(why string) error { return queue.Verdict{State: queue.Cancelled, Why: why} }

func postponed(why string, until time.Time) error {
	return queue.Verdict{State: queue.Created, Why: why, Until: until}
}

// Run plans the task again, since the table may have changed while it waited, or by an attempt that a crash cut short.
func (h handler) Run(ctx context.Context, run *queue.Run) (string, error) {
	table, err := h.open(ctx, run.Table)
	if isMissing(err) || err == nil && table.UUID() != run.UUID {
		return "", obsolete(goneWhy)
	} else if err != nil {
		return "", err
	}
	isManual := run.Source == queue.Manual
	rules, err := h.policyOf(table)
	if err != nil {
		return "", obsolete(err.Error())
	} else if h.lake.IsReadOnly() {
		return "", postponed("the server is read-only", h.now().Add(30*time.Second))
	} else if isManual {
		rules.Budgets = nil
	} else if err := h.checkAllowed(ctx, run.Task, &rules); err != nil {
		return "", err
	}
	report, err := h.look(ctx, table, examine.Request{Kinds: run.Kind.Set(), Policy: &rules, IsLocal: run.Executor == queue.Local}, isManual)
	finding := report.Findings[run.Kind]
	switch err = cmp.Or(err, finding.Err); {
	case err != nil:
		return "", err
	case finding.Remedy == nil:
		return "nothing was left to do", nil
	case executorOf(finding.Remedy) != run.Executor:
		return "", obsolete("it is no longer a task for Spark")
	}
	describe(run.Task, finding)
	return h.apply(ctx, table, finding.Remedy, run, rules.Budgets)
}

func (h handler) checkAllowed(ctx context.Context, task *queue.Task, rules *policy.Policy) error {
	now := h.now()
	if rules.Mode != policy.On || !rules.Kinds.Has(task.Kind) {
		return obsolete("the table's policy no longer allows it")
	} else if isPaused, err := h.isPaused(ctx, task.Table); err != nil {
		return err
	} else if isPaused {
		return postponed(pausedWhy, now.Add(restTime))
	} else if opens := rules.Opens(now); opens.After(now) {
		return postponed(windowWhy(opens), opens)
	}
	return nil
}

func (h handler) apply(ctx context.Context, table Table, remedy *examine.Remedy, run *queue.Run, budgets []policy.Budget) (string, error) {
	refund, err := h.charge(ctx, budgets, remedy.Bytes)
	if err != nil {
		return "", errors.Join(err, refund())
	}
	if remedy.Clustering != nil {
		err = h.FlushWorkload(ctx) // the queries so far are those before
	}
	var result string
	var snapshotTime time.Time
	if err == nil {
		result, snapshotTime, err = table.Run(ctx, remedy, run)
	}
	if err != nil {
		return "", errors.Join(err, refund())
	}
	h.rewrittenBytes.Add(remedy.Bytes)
	if remedy.Clustering != nil {
		remedy.Clustering.At = snapshotTime
		err = workload.Shelf.Edit(h.ctx, h.ledger, run.Table, func(u *workload.Usage) { u.NoteClustering(*remedy.Clustering) })
	}
	return result, err
}

// charge takes bytes from each budget ahead of the work, so that tasks that start together can't overdraw one.
func (h handler) charge(ctx context.Context, budgets []policy.Budget, bytes int64) (refund func() error, err error) {
	day := ledger.DayOf(h.now())
	var charged []policy.Budget
	refund = func() (err error) {
		for _, budget := range charged {
			_, spendErr := h.ledger.Spend(h.ctx, budget.Scope, day, -bytes)
			err = cmp.Or(err, spendErr)
		}
		return err
	}
	for i := 0; i < len(budgets) && bytes > 0; i++ {
		spent, err := h.ledger.Spend(ctx, budgets[i].Scope, day, bytes)
		if err != nil {
			return refund, err
		} else if charged = append(charged, budgets[i]); spent > budgets[i].Bytes {
			return refund, postponed(budgetWhy(budgets[i], bytes), day.End())
		}
	}
	return refund, nil
}

func (h handler) Finished(task *queue.Task) {
	took := task.FinishedAt.Sub(cmp.Or(task.StartedAt, task.FinishedAt))
	h.mu.Lock()
	outcome := Outcome{task.Kind.String(), task.Executor, string(task.State)}
	h.finished[outcome] = Tally{h.finished[outcome].Count + 1, h.finished[outcome].Seconds + took.Seconds()}
	h.mu.Unlock()
	level := slog.LevelInfo
	if task.State == queue.Failed {
		level = slog.LevelWarn
	}
	slog.Log(h.ctx, level, "a task "+string(task.State), "task", task.ID, "table", task.Table, "kind", task.Kind, "took", took, "outcome", cmp.Or(task.Result, task.Error))
	h.Review(task)
}

// Review has the table of a task that has ended examined again.
func (p *Pilot) Review(task *queue.Task) {
	lane := p.laneOf(p.lake.SourceOf(task.Table.Database))
	lane.mu.Lock()
	defer lane.mu.Unlock()
	e := lane.entry(task.Table)
	if task.State == queue.Succeeded {
		e.mended |= task.Kind.Set()
	}
	lane.extendBurst(e, Commit)
}
