package queue

import (
	"context"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"lakesql/govern/internal/ledger"
)

// repeat runs a chore several times in each lease. Of a series of failures it logs the first.
func repeat(ctx context.Context, chore func(context.Context) error) {
	for isFailing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(ledger.Lease / 5):
		}
		limited, cancel := context.WithTimeout(ctx, 4*ledger.Lease)
		err := chore(limited)
		if cancel(); err != nil && !isFailing && ctx.Err() == nil {
			slog.Warn("the autopilot's state is out of reach", "error", err)
		}
		isFailing = err != nil
	}
}

// beat gives a sign of life, and learns who leads.
func (q *Queue) beat(ctx context.Context) error {
	var leader string
	// A newcomer is younger than all others even within one millisecond, or after the clock was set back.
	const started = "(SELECT max(ms) FROM (SELECT @now AS ms UNION ALL SELECT started_ms + 1 FROM @servers) starts)"
	_, err := q.Ledger.Exec(ctx, "INSERT INTO @servers VALUES ($1, "+started+", @now + $2) ON CONFLICT (id) DO UPDATE SET expires_ms = excluded.expires_ms",
		q.server, ledger.Lease.Milliseconds())
	if err == nil {
		err = q.Ledger.Row(ctx, "SELECT id FROM @servers WHERE expires_ms > @now ORDER BY started_ms, id LIMIT 1")(&leader)
	}
	q.isLeader.Store(leader == q.server)
	return err
}

// recoverTasks frees the tasks and jobs that nobody works on any more. River
// itself goes by their age, which says nothing where a task may take hours.
func (q *Queue) recoverTasks(ctx context.Context) error {
	// Servers are read last, so that the owner of each task and job has had its first beat.
	var active []*Task
	if err := q.each(ctx, "WHERE "+ledger.IsActive, func(t *Task) { active = append(active, t) }); err != nil {
		return err
	}
	jobs, err := q.river.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(10_000))
	if err != nil || len(active)+len(jobs.Jobs) == 0 {
		return err
	}
	isLive, err := q.liveServers(ctx)
	isLost := func(server string, id int64) bool {
		_, isWorking := q.working.Load(id)
		return err == nil && (!isLive[server] && server != q.server || server == q.server && !isWorking)
	}
	for _, task := range active {
		if isLost(task.Server, task.ID) {
			err = q.recoverTask(ctx, task)
		}
	}
	for _, j := range jobs.Jobs {
		// River records the end of a job a moment after it has come.
		if time.Since(*j.AttemptedAt) > ledger.Lease/2 && isLost(j.AttemptedBy[len(j.AttemptedBy)-1], j.ID) {
			_, err = q.Ledger.Exec(ctx, "UPDATE @river_job SET state = 'available' WHERE id = $1 AND state = 'running' AND attempt = $2", j.ID, j.Attempt)
		}
	}
	return err
}

func (q *Queue) liveServers(ctx context.Context) (map[string]bool, error) {
	isLive := map[string]bool{}
	return isLive, q.Ledger.Each(ctx, func(scan ledger.Scanner) error {
		var id string
		err := scan(&id)
		isLive[id] = true
		return err
	}, "SELECT id FROM @servers WHERE expires_ms > @now")
}

// recoverTask counts the lost attempt, in case it is the task that kills its servers.
func (q *Queue) recoverTask(ctx context.Context, t *Task) error {
	t.State, t.Progress, t.Error = Created, "waiting to be retried", "the server "+t.Server+" went away while it ran the task"
	if t.Attempts >= maxAttempts {
		t.State, t.Progress = Failed, ""
	}
	isRecovered, err := q.release(ctx, t, t.Attempts, q.options.Now())
	if isRecovered {
		slog.Warn("a task was recovered", "task", t.ID, "table", t.Table, "from", t.Server, "state", t.State)
	}
	return err
}
