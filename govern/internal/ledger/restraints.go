package ledger

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"time"

	"lakesql/catalog"
)

// Key is equal for all spellings of a table's name. It is empty for the zero name, which stands for all tables.
func Key(table catalog.Name) string { return Text(strings.ToLower(table.String())) }

// Pauses are the Keys of what is paused.
type Pauses map[string]bool

// Cover reports whether a table is paused, by itself or with all.
func (p Pauses) Cover(table catalog.Name) bool { return len(p) > 0 && (p[""] || p[Key(table)]) }

// Pauses returns those of all servers.
func (l *Ledger) Pauses(ctx context.Context) (Pauses, error) {
	pauses := Pauses{}
	return pauses, l.Each(ctx, func(scan Scanner) error {
		var key string
		err := scan(&key)
		pauses[key] = true
		return err
	}, "SELECT table_key FROM @pauses")
}

// IsPaused is Pauses and Cover for one table.
func (l *Ledger) IsPaused(ctx context.Context, table catalog.Name) (isPaused bool, err error) {
	err = l.Row(ctx, "SELECT EXISTS (SELECT 1 FROM @pauses WHERE table_key IN ('', $1))", Key(table))(&isPaused)
	return isPaused, err
}

// SetPaused pauses or resumes a table, or with the zero name the autopilot as a whole.
func (l *Ledger) SetPaused(ctx context.Context, table catalog.Name, isPaused bool) (err error) {
	statement := "DELETE FROM @pauses WHERE table_key = $1"
	if isPaused {
		statement = "INSERT INTO @pauses VALUES ($1) ON CONFLICT DO NOTHING"
	}
	_, err = l.Exec(ctx, statement, Key(table))
	return err
}

// Day numbers the days of UTC.
type Day int64

const secondsPerDay = 24 * 60 * 60

// DayOf returns the day of a moment.
func DayOf(moment time.Time) Day { return Day(moment.Unix() / secondsPerDay) }

// End returns the first moment of the next day.
func (d Day) End() time.Time { return time.Unix(int64(d+1)*secondsPerDay, 0) }

// Spent returns the bytes that a budget's scope has had rewritten on a day.
func (l *Ledger) Spent(ctx context.Context, scope string, day Day) (bytes int64, err error) {
	err = l.Row(ctx, "SELECT bytes FROM @spending WHERE scope = $1 AND day = $2", scope, int64(day))(&bytes)
	return bytes, IgnoreNoRows(err)
}

// Spend adds to Spent, and returns the sum.
func (l *Ledger) Spend(ctx context.Context, scope string, day Day, bytes int64) (spent int64, err error) {
	err = l.Row(ctx, `INSERT INTO @spending VALUES ($1, $2, $3) ON CONFLICT (scope, day)
		DO UPDATE SET bytes = spending.bytes + excluded.bytes RETURNING bytes`, scope, int64(day), bytes)(&spent)
	return spent, err
}

// Lease is how long a server, or its hold, outlasts its last sign of life.
const Lease = 15 * time.Second

// Hold keeps tasks from committing to a table until release is called, and
// waits for one that is committing now. A task marks its commit and then looks
// for holds, and this goes the other way round, so one always sees the other.
func (l *Ledger) Hold(ctx context.Context, table catalog.Name, onlyAppends bool) (release func(), err error) {
	id := rand.Text()
	renew := func(ctx context.Context) error {
		_, err := l.Exec(ctx, "INSERT INTO @holds VALUES ($1, $2, $3, @now + $4) ON CONFLICT (id) DO UPDATE SET expires_ms = excluded.expires_ms",
			id, Key(table), onlyAppends, Lease.Milliseconds())
		return err
	}
	err = renew(ctx)
	for isCommitting := !onlyAppends; isCommitting && err == nil; {
		err = l.Row(ctx, "SELECT EXISTS (SELECT 1 FROM @tasks WHERE table_key = $1 AND is_committing AND "+IsActive+")", Key(table))(&isCommitting)
		if isCommitting {
			time.Sleep(5 * time.Millisecond)
		}
	}
	released, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for isHeld := true; isHeld; {
			select {
			case <-released:
				isHeld = false
			case <-time.After(Lease / 5):
			}
			ctx, cancel := context.WithTimeout(context.Background(), Lease/5)
			var err error
			if isHeld {
				err = renew(ctx)
			} else {
				_, err = l.Exec(ctx, "DELETE FROM @holds WHERE id = $1", id)
			}
			if cancel(); err != nil {
				slog.Debug("a transaction's hold wasn't recorded", "table", table, "error", err)
			}
		}
	}()
	return func() {
		close(released)
		<-ended
	}, err
}

// IsHeld reports whether an open transaction has changed a table. One that has only appended counts if appends is set.
func (l *Ledger) IsHeld(ctx context.Context, table catalog.Name, appends bool) (isHeld bool, err error) {
	err = l.Row(ctx, "SELECT EXISTS (SELECT 1 FROM @holds WHERE table_key = $1 AND expires_ms > @now AND ($2 OR NOT only_appends))", Key(table), appends)(&isHeld)
	return isHeld, err
}
