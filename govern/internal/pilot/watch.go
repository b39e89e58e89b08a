package pilot

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"lakesql/catalog"
	"lakesql/govern/internal/policy"
)

const (
	// A round of the watcher is followed by a pause of watchInterval, plus
	// listedPause for each table, plus loadedPause for each that it had to load.
	watchInterval, listedPause, loadedPause = 10 * time.Second, 500 * time.Microsecond, 100 * time.Millisecond
	listingTimeout, loadTimeout             = 10 * time.Minute, 30 * time.Second
	concurrentLoads                         = 4
)

// watcher notices the tables that others have made, changed or dropped. The lane's lock guards it.
type watcher struct {
	next                          time.Time
	isBusy, isRestored, isFailing bool
}

func (l *lane) startWatch(now time.Time) {
	if l.watcher.isBusy || now.Before(l.watcher.next) || l.pilot.ctx.Err() != nil {
		return
	}
	l.watcher.isBusy = true
	isRestored := l.watcher.isRestored
	l.pilot.running.Go(func() {
		var pause time.Duration
		var err error
		if !isRestored {
			err = l.restore()
		}
		if isRestored = err == nil; isRestored {
			pause, err = l.watch()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if err != nil && !l.watcher.isFailing && l.pilot.ctx.Err() == nil {
			slog.Warn("the autopilot can't list a catalog, and keeps trying", "error", err)
		}
		l.watcher = watcher{next: l.pilot.now().Add(watchInterval + pause), isRestored: isRestored, isFailing: err != nil}
		l.dispatch()
	})
}

// restore takes over from an earlier run or another server, and makes up for the visits that were missed since.
func (l *lane) restore() error {
	now := l.pilot.now()
	isOwn := func(name catalog.Name) bool { return l.pilot.lake.SourceOf(name.Database) == l.source }
	return Records.Each(l.pilot.ctx, l.pilot.ledger, isOwn, func(name catalog.Name, record *Record) {
		l.mu.Lock()
		defer l.mu.Unlock()
		e := l.entry(name)
		l.adopt(e, record)
		l.release(e) // a pause may have ended
		if record.Error != "" {
			l.want(e, policy.Harmless, Periodic)
		}
		for kind, period := range record.Periods {
			if now.Sub(record.Visits[kind]) > period {
				l.want(e, kind.Set(), Periodic)
			}
		}
	})
}

// watch makes one round, and returns how much longer than usual the next should wait.
func (l *lane) watch() (pause time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(l.pilot.ctx, listingTimeout)
	defer cancel()
	listed, err := l.pilot.lake.List(ctx, l.source)
	isListed := make(map[catalog.Name]bool, len(listed))
	var loads errgroup.Group
	loads.SetLimit(concurrentLoads)
	for _, table := range listed {
		isListed[table.Name], pause = true, pause+listedPause
		if l.see(table.Name, table.MetadataFile) {
			pause += loadedPause
			loads.Go(func() error { l.load(table.Name); return nil })
		}
	}
	_ = loads.Wait() // none fails
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, e := range l.entries {
		// The table may be newer than the listing, so an examination has the last word.
		if err == nil && !isListed[name] && e.due.IsZero() {
			l.want(e, policy.Harmless, Watcher)
		}
	}
	return pause, err
}

// see notes a table's version, and reports whether that has yet to be loaded.
func (l *lane) see(name catalog.Name, version string) (needsLoad bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entry(name)
	switch {
	case e.version == 0 && e.failures == 0:
		if e.due.IsZero() && !e.isBusy {
			l.want(e, policy.Harmless, Watcher)
			l.dispatch()
		}
	case version == "":
		return true
	default:
		if seen := digest(l.pilot.defaultsText, version); seen != e.version {
			e.version = seen
			l.extendBurst(e, Watcher)
		}
	}
	return false
}

// load leaves a table that fails to its next visit, which records why.
func (l *lane) load(name catalog.Name) {
	ctx, cancel := context.WithTimeout(l.pilot.ctx, loadTimeout)
	defer cancel()
	if table, err := l.pilot.open(ctx, name); err == nil {
		l.see(name, table.Version())
	}
}
