package s3uring

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	minGateLimit = 4
	// A round of replies is long enough to tell a throttling store from a stray 503.
	minRoundReplies = 32
	// The share of a round's replies that may be throttled with no effect on the limit.
	toleratedShare = 0.125
	// After a pause this long, an old verdict says nothing about the store.
	gateMemory = 30 * time.Second
)

// gate bounds the downloads from one endpoint. Its limit falls in proportion to
// the share of throttled replies, and climbs back when they stop.
type gate struct {
	mu               sync.Mutex
	limit, maxLimit  int
	inside           int
	queue            list.List // of chan struct{}, oldest first
	replies, refused int       // in this round
	peakInside       int
	loweredAt        time.Time
}

// enter calls next when the caller may go on, or with false when ctx has ended.
func (g *gate) enter(ctx context.Context, next func(admitted bool)) {
	g.mu.Lock()
	if g.limit < g.maxLimit && g.inside == 0 && time.Since(g.loweredAt) > gateMemory {
		g.limit = g.maxLimit
	}
	if g.inside < g.limit && g.queue.Len() == 0 {
		g.inside++
		g.mu.Unlock()
		next(true)
		return
	}
	turn := make(chan struct{}, 1)
	place := g.queue.PushBack(turn)
	g.mu.Unlock()
	go func() {
		select {
		case <-turn:
			next(true)
		case <-ctx.Done():
			g.mu.Lock()
			g.queue.Remove(place)
			g.mu.Unlock()
			next(len(turn) > 0)
		}
	}()
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside--
	for g.inside < g.limit && g.queue.Len() > 0 {
		g.inside++
		g.queue.Remove(g.queue.Front()).(chan struct{}) <- struct{}{}
	}
}

// observe counts a reply.
func (g *gate) observe(throttled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.peakInside = max(g.peakInside, g.inside)
	if g.replies++; throttled {
		g.refused++
	}
	if g.replies < max(min(g.limit, g.peakInside), minRoundReplies) {
		return
	}
	if share := float64(g.refused) / float64(g.replies); share > toleratedShare {
		g.limit = max(int(float64(min(g.limit, g.peakInside))*(1-share/2)), minGateLimit)
		g.loweredAt = time.Now()
	} else {
		g.limit += g.limit/4 + 1
	}
	g.limit, g.replies, g.refused, g.peakInside = min(g.limit, g.maxLimit), 0, 0, 0
}

// isThrottled reports that downloads wait because the store asked for fewer.
func (g *gate) isThrottled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.limit < g.maxLimit && g.queue.Len() > 0
}
