// Package admission makes statements wait while the memory budget has no room for them.
//
// A statement's need is a guess at first, so it counts against the budget only
// until the statement has had time to take its memory. Invariants:
//   - A statement never waits when no other runs.
//   - A small statement never waits, and the others start in the order in which they came.
//   - Background work that waits holds up no statement.
package admission

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// settleTime is how long a guess stands in for a statement's real use.
	settleTime = 2 * time.Second
	// pollInterval is how soon a waiter sees memory that a running statement gave back.
	pollInterval = 50 * time.Millisecond
	// The shares of the budget, as divisors: the most that a small statement
	// needs, the most that is guessed of any, and what stays free for small ones.
	smallShare, largeShare, spareShare = 128, 4, 8
)

// Budget is the memory that is shared out.
type Budget interface {
	Limit() int64
	Used() int64
}

// Queue admits statements. It is safe for concurrent use.
type Queue struct {
	budget Budget

	mu               sync.Mutex
	running, waiting []*Ticket
}

// NewQueue returns an empty queue.
func NewQueue(budget Budget) *Queue { return &Queue{budget: budget} }

// Len returns how many statements run, and how many wait. Background work doesn't count.
func (q *Queue) Len() (running, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return countStatements(q.running), countStatements(q.waiting)
}

func countStatements(tickets []*Ticket) (count int) {
	for _, t := range tickets {
		if !t.background {
			count++
		}
	}
	return count
}

// Request describes a statement.
type Request struct {
	// Bytes guesses the statement's need. It is called only when the budget is tight. Nil means large.
	Bytes func() int64
	// Alone waits for all other statements to end, and keeps all but small ones out.
	Alone bool
	// Background waits behind all statements, even those that come later.
	Background bool
	// Waiting, if set, is called before the statement waits.
	Waiting func()
}

// Ticket is a statement's place.
type Ticket struct {
	queue             *Queue
	bytes             int64
	alone, background bool
	admitted          chan struct{}
	started           time.Time
	crowded           bool
}

// Enter waits until the statement may run. The caller must then call Leave.
func (q *Queue) Enter(ctx context.Context, request Request) (*Ticket, error) {
	t := &Ticket{queue: q, bytes: q.budget.Limit() / largeShare, alone: request.Alone, background: request.Background, admitted: make(chan struct{})}
	if q.try(t, false) {
		return t, nil
	}
	if request.Bytes != nil {
		t.bytes = min(t.bytes, request.Bytes())
	}
	if q.try(t, true) {
		return t, nil
	}
	if request.Waiting != nil {
		request.Waiting()
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-t.admitted:
			return t, nil
		case <-ctx.Done():
			t.Leave()
			return nil, ctx.Err()
		case <-poll.C:
			q.mu.Lock()
			q.advance()
			q.mu.Unlock()
		}
	}
}

// try starts a statement if it may, and otherwise queues it if it is to wait.
func (q *Queue) try(t *Ticket, wait bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	ahead := len(q.waiting)
	if !t.background {
		ahead = countStatements(q.waiting)
	}
	if q.isSmall(t) || ahead == 0 && q.fits(t) {
		q.start(t)
		return true
	}
	if wait {
		q.waiting = slices.Insert(q.waiting, ahead, t)
	}
	return false
}

func (q *Queue) isSmall(t *Ticket) bool { return !t.alone && t.bytes <= q.budget.Limit()/smallShare }

func (q *Queue) fits(t *Ticket) bool {
	promised, others := int64(0), 0
	for _, other := range q.running {
		switch {
		case q.isSmall(other):
			continue
		case other.alone || t.alone:
			return false
		case time.Since(other.started) < settleTime:
			promised += other.bytes
		}
		others++
	}
	limit := q.budget.Limit()
	return others == 0 || q.budget.Used()+promised+t.bytes <= limit-limit/spareShare
}

func (q *Queue) start(t *Ticket) {
	for _, other := range q.running {
		other.crowded, t.crowded = true, true
	}
	t.started, q.running = time.Now(), append(q.running, t)
	close(t.admitted)
}

func (q *Queue) advance() {
	for len(q.waiting) > 0 && q.fits(q.waiting[0]) {
		q.start(q.waiting[0])
		q.waiting = q.waiting[1:]
	}
}

// Leave gives up the place, and reports whether other statements ran beside this one.
func (t *Ticket) Leave() (crowded bool) {
	q, isOwn := t.queue, func(other *Ticket) bool { return other == t }
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running, q.waiting = slices.DeleteFunc(q.running, isOwn), slices.DeleteFunc(q.waiting, isOwn)
	q.advance()
	return t.crowded
}
