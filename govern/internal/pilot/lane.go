package pilot

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"lakesql/catalog"
	"lakesql/govern/internal/policy"
	"lakesql/govern/internal/wheel"
)

const (
	// A table is examined once it has been quiet this long, or its burst has gone on that long.
	quietTime, longestBurst = 5 * time.Second, 30 * time.Second
	// A lane examines this many tables at once. One that takes longer than slowTime no longer counts, up to maxExamining in all.
	briskExaminations, maxExamining = 4, 64
	slowTime                        = 2 * time.Second
	examinationTimeout              = 30 * time.Minute
	// failurePause is how soon a table is examined again after a failure. It doubles up to maxFailurePause.
	failurePause, maxFailurePause = 30 * time.Second, 6 * time.Hour
)

// lane schedules the examinations of one catalog's tables.
type lane struct {
	pilot  *Pilot
	source string
	// isKnown is set while the catalog is among the lake's sources.
	isKnown atomic.Bool
	watcher watcher

	mu      sync.Mutex
	entries map[catalog.Name]*entry
	wheels  map[cycle]*wheel.Wheel[*entry]
	// timed wait for a moment, and the two lists for a free place.
	timed           map[*entry]struct{}
	urgent, routine []*entry
	brisk, busy     int
}

// cycle is a kind of task with its period.
type cycle struct {
	kind   policy.Kind
	period time.Duration
}

// entry is what a lane keeps of a table.
type entry struct {
	name catalog.Name
	// version is the digest of the one that was last seen.
	version uint64
	// periods is 0 for a kind that isn't visited.
	periods [policy.KindCount]time.Duration

	// wanted are the kinds to look at next, and source says why.
	wanted policy.Set
	source Source
	// due is the end of a burst that began at burstStart.
	due, burstStart time.Time
	// mended are the kinds whose tasks have succeeded since the last examination.
	mended policy.Set
	// held are the kinds that were held back. They are looked at again at heldUntil, or when a pause ends.
	held      policy.Set
	heldUntil time.Time

	isListed, isUrgent, isBusy bool
	failures                   uint8
}

func newLane(p *Pilot, source string) *lane {
	return &lane{pilot: p, source: source, entries: map[catalog.Name]*entry{}, wheels: map[cycle]*wheel.Wheel[*entry]{}, timed: map[*entry]struct{}{}}
}

func digest(parts ...string) uint64 {
	hash := fnv.New64a()
	for _, part := range parts {
		_, _ = hash.Write(append([]byte(part), 0)) // it never fails
	}
	return hash.Sum64()
}

func (l *lane) size() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries)
}

func (l *lane) entry(name catalog.Name) *entry {
	if l.entries[name] == nil {
		l.entries[name] = &entry{name: name}
	}
	return l.entries[name]
}

func (l *lane) notify(name catalog.Name, source Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.extendBurst(l.entry(name), source)
}

func (l *lane) extendBurst(e *entry, source Source) {
	now := l.pilot.now()
	if e.due.IsZero() {
		e.burstStart = now
	}
	if e.due = now.Add(quietTime); e.due.Sub(e.burstStart) > longestBurst {
		e.due = e.burstStart.Add(longestBurst)
	}
	if e.source == "" || e.source == Periodic || e.source == Watcher {
		e.source = source
	}
	l.timed[e] = struct{}{}
}

// want has some kinds looked at as soon as there is a free place.
func (l *lane) want(e *entry, kinds policy.Set, source Source) {
	e.wanted, e.source = e.wanted|kinds, cmp.Or(e.source, source)
	isFirstSight := e.source == Watcher && e.version == 0
	switch isUrgent := e.source != Periodic && !isFirstSight; {
	case e.isBusy:
	case isUrgent && !e.isUrgent:
		e.isListed, e.isUrgent, l.urgent = true, true, append(l.urgent, e)
	case !e.isListed:
		e.isListed, l.routine = true, append(l.routine, e)
	}
}

func (l *lane) tick(now time.Time, isLeader bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for cycle, wheel := range l.wheels {
		wheel.Turn(now, func(e *entry) {
			if isLeader {
				l.want(e, cycle.kind.Set(), Periodic)
			}
		})
	}
	for e := range l.timed {
		if !e.due.IsZero() && !e.due.After(now) {
			e.due = time.Time{}
			l.want(e, policy.Harmless, "")
		}
		if !e.heldUntil.IsZero() && !e.heldUntil.After(now) {
			l.release(e)
		}
		if e.due.IsZero() && e.heldUntil.IsZero() {
			delete(l.timed, e)
		}
	}
	l.dispatch()
	if isLeader && l.isKnown.Load() {
		l.startWatch(now)
	}
}

func (l *lane) release(e *entry) {
	if e.held != 0 {
		l.want(e, e.held, Periodic)
	}
	e.held, e.heldUntil = 0, time.Time{}
}

func (l *lane) resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		l.release(e)
	}
}

// dispatch starts examinations while there are free places.
func (l *lane) dispatch() {
	for l.brisk < briskExaminations && l.busy < maxExamining && len(l.urgent)+len(l.routine) > 0 && l.pilot.ctx.Err() == nil {
		list := &l.routine
		if len(l.urgent) > 0 {
			list = &l.urgent
		}
		e := (*list)[0]
		// An entry that became urgent is in both lists.
		if *list = (*list)[1:]; e.isListed && l.entries[e.name] == e {
			v := &visit{Pilot: l.pilot, lane: l, kinds: e.wanted, mended: e.mended, source: e.source}
			e.wanted, e.mended, e.isListed, e.isUrgent, e.isBusy = 0, 0, false, false, true
			if e.due.IsZero() {
				e.source = ""
			}
			l.brisk, l.busy = l.brisk+1, l.busy+1
			l.pilot.running.Go(func() { l.examine(e, v) })
		}
	}
}

func (l *lane) examine(e *entry, v *visit) {
	makeRoom := sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.brisk--
		l.dispatch()
	})
	slow := time.AfterFunc(slowTime, makeRoom)
	defer makeRoom()
	defer slow.Stop()
	ctx, cancel := context.WithTimeout(l.pilot.ctx, examinationTimeout)
	defer cancel()
	kinds := v.kinds
	err := v.run(ctx, e.name)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy, e.isBusy = l.busy-1, false
	switch {
	case errors.Is(err, errGone):
		l.setPeriods(e, nil)
		if e.wanted == 0 && e.due.IsZero() {
			delete(l.entries, e.name)
			delete(l.timed, e)
		}
	case err != nil:
		if e.failures == 0 && l.pilot.ctx.Err() == nil {
			slog.Warn("the autopilot couldn't examine a table", "table", e.name, "error", err)
		}
		pause := min(failurePause<<e.failures, maxFailurePause)
		e.failures, e.held, e.heldUntil, l.timed[e] = min(e.failures+1, 10), e.held|kinds, l.pilot.now().Add(pause), struct{}{}
	default:
		e.failures = 0
		l.adopt(e, &v.record)
	}
	if e.wanted != 0 {
		l.want(e, 0, Periodic)
	}
}

// adopt schedules a table as its record says.
func (l *lane) adopt(e *entry, record *Record) {
	e.version, e.held, e.heldUntil = record.Version, 0, time.Time{}
	l.setPeriods(e, record.Periods)
	for kind, note := range record.Notes {
		if note.Held == "" {
			continue
		} else if e.held |= kind.Set(); e.heldUntil.IsZero() || note.HeldUntil.Before(e.heldUntil) {
			e.heldUntil, l.timed[e] = note.HeldUntil, struct{}{}
		}
	}
}

func (l *lane) setPeriods(e *entry, periods map[policy.Kind]time.Duration) {
	for kind := range policy.Every.All {
		old, next := cycle{kind, e.periods[kind]}, cycle{kind, periods[kind]}
		if old == next {
			continue
		}
		hash := digest(e.name.Database, e.name.Table, kind.String())
		if old.period > 0 && l.wheels[old].Remove(e, hash) {
			delete(l.wheels, old)
		}
		if e.periods[kind] = next.period; next.period > 0 {
			if l.wheels[next] == nil {
				l.wheels[next] = wheel.New[*entry](next.period, l.pilot.now())
			}
			l.wheels[next].Add(e, hash)
		}
	}
}

// isIdle reports whether all that is due has been done.
func (l *lane) isIdle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.busy+l.brisk+len(l.urgent)+len(l.routine) == 0 && !l.watcher.isBusy
}
