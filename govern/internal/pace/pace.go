// Package pace keeps background work behind users' statements, without ever stopping it for good.
package pace

import (
	"context"
	"sync"
	"time"
)

const (
	// While users are at work, a stint is followed by a rest that is restFactor times as long.
	stint, restFactor = 20 * time.Millisecond, 4
	// A longer stint was mostly a wait for something else.
	longestStint = 250 * time.Millisecond
	restPoll     = 2 * time.Millisecond
)

// Pacer paces one piece of work, with all its goroutines.
type Pacer struct {
	isBusy func() bool

	mu      sync.Mutex
	resumed time.Time
}

// New returns a pacer that gives way while isBusy.
func New(isBusy func() bool) *Pacer { return &Pacer{isBusy: isBusy, resumed: time.Now()} }

// Yield is to be called often. It returns at once, or after a rest that ends early when users' statements do.
func (p *Pacer) Yield(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	worked := time.Since(p.resumed)
	if worked < stint {
		return
	}
	for end := time.Now().Add(restFactor * min(worked, longestStint)); p.isBusy() && time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(restPoll)
	}
	p.resumed = time.Now()
}
