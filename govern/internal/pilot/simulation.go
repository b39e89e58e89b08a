package pilot

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"lakesql/catalog"
)

// Simulation is a clock for tests and benchmarks. A pilot that starts under its
// Context has no timers of its own, and does only what Advance makes due.
type Simulation struct {
	// Poll is how often the queue looks for tasks, in real time.
	Poll time.Duration

	mu     sync.Mutex
	now    time.Time
	pilots []*Pilot
}

type simulationKey struct{}

// NewSimulation returns a clock that stands at a moment.
func NewSimulation(now time.Time) *Simulation {
	return &Simulation{Poll: 10 * time.Millisecond, now: now}
}

// Context returns one under which Start joins the simulation.
func (s *Simulation) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, simulationKey{}, s)
}

// Now returns the simulated time.
func (s *Simulation) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

func (s *Simulation) add(p *Pilot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pilots = append(s.pilots, p)
}

// live returns the pilots that haven't been closed.
func (s *Simulation) live() []*Pilot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.pilots), func(p *Pilot) bool { return p.ctx.Err() != nil })
}

// Jump moves the clock, and starts what is then due.
func (s *Simulation) Jump(by time.Duration) (err error) {
	s.mu.Lock()
	s.now = s.now.Add(by)
	s.mu.Unlock()
	for _, p := range s.live() {
		err = errors.Join(err, p.discover(), p.doChores(), p.Queue.Wake(p.ctx, catalog.Name{}, s.Now()), p.tick())
		if !s.Now().Truncate(pruneInterval).Equal(s.Now().Add(-by).Truncate(pruneInterval)) {
			err = errors.Join(err, p.prune())
		}
	}
	return err
}

// Advance lets a span of time pass in steps, and waits after each until all that is due has been done.
func (s *Simulation) Advance(ctx context.Context, span, step time.Duration) error {
	for ; span > 0; span -= step {
		if err := s.Jump(min(span, step)); err != nil {
			return err
		}
		for _, p := range s.live() {
			for isIdle := false; !isIdle; {
				var err error
				if !slices.ContainsFunc(p.allLanes(), func(l *lane) bool { return !l.isIdle() }) {
					isIdle, err = p.Queue.IsIdle(ctx)
				}
				if err = errors.Join(err, ctx.Err()); err != nil {
					return err
				} else if !isIdle {
					time.Sleep(5 * time.Millisecond)
				}
			}
		}
	}
	return nil
}
