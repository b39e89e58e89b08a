package transport

import (
	"bytes"
	"context"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"lakesql/storage/internal/retriever"
	"lakesql/storage/s3uring/internal/ring"
)

const (
	// Bounds the time for which a passing goroutine works for a ring.
	maxRounds = 4
)

type uring struct {
	config   Config
	loops    []*loop
	pool     pool
	resolver resolver
	running  sync.WaitGroup // the loops, lookups and handshakes
}

// NewUring returns a transport on io_uring, or says why the system has none.
func NewUring(config Config) (Transport, error) {
	u := &uring{config: config, pool: pool{maxIdle: config.MaxIdle}, resolver: resolver{find: config.Lookup}}
	for range retriever.Most(runtime.GOMAXPROCS(0)) {
		r, err := ring.New()
		if err != nil && len(u.loops) == 0 {
			return nil, err
		} else if err != nil {
			break // a tight RLIMIT_MEMLOCK allows only a few
		}
		l := &loop{uring: u, ring: r, waiting: map[uint64]*exchange{}}
		u.loops = append(u.loops, l)
		u.running.Go(l.run)
	}
	return u, nil
}

func (u *uring) Send(request *http.Request, receiver Receiver) {
	var message bytes.Buffer
	if err := request.Write(&message); err != nil {
		receiver.Done(err)
		return
	}
	ctx := request.Context()
	l := u.loops[retriever.Pick(len(u.loops), func(i int) int { return int(u.loops[i].exchanges.Load()) })]
	x := &exchange{loop: l, ctx: ctx, receiver: meter{Receiver: receiver}, message: message.Bytes(), origin: originOf(request.URL)}
	l.exchanges.Add(1)
	x.post(func() {
		x.unwatch = context.AfterFunc(ctx, func() { x.post(func() { x.abort(context.Cause(ctx)) }) })
		x.begin()
	})
}

func (u *uring) Poll() {
	for _, l := range u.loops {
		if l.exchanges.Load() > 0 {
			l.help()
		}
	}
}

func (u *uring) Close() {
	for _, l := range u.loops {
		l.stopping.Store(true)
		l.ring.Interrupt()
	}
	u.running.Wait()
	u.pool.closeIdle(0)
}

// loop drives one ring. Its own goroutine does so whenever completions wait,
// and any goroutine that comes by may take a turn in between.
type loop struct {
	uring     *uring
	ring      *ring.Ring
	exchanges atomic.Int32
	stopping  atomic.Bool

	inboxMu sync.Mutex
	inbox   []func()

	driver    sync.Mutex // guards the ring, the rest, and every exchange of this loop
	waiting   map[uint64]*exchange
	lastID    uint64
	submitErr error
	closed    bool
}

func (l *loop) run() {
	tick := l.uring.config.StallTimeout / 4
	nextSweep := time.Now().Add(tick)
	for deadline := nextSweep; !l.stopping.Load(); {
		l.ring.Wait(deadline)
		l.driver.Lock()
		l.drive()
		if now := time.Now(); now.After(nextSweep) {
			l.sweep(now)
			nextSweep = now.Add(tick)
		}
		if deadline = nextSweep; l.submitErr != nil {
			deadline = time.Now().Add(time.Millisecond)
		}
		l.driver.Unlock()
		if l.hasMail() {
			l.help()
		}
	}
	l.driver.Lock()
	defer l.driver.Unlock()
	l.closed = true
	l.ring.Close()
}

// post runs job as the driver, now or at the end of the present driver's turn.
func (l *loop) post(job func()) {
	l.inboxMu.Lock()
	l.inbox = append(l.inbox, job)
	l.inboxMu.Unlock()
	l.help()
}

func (l *loop) hasMail() bool {
	l.inboxMu.Lock()
	defer l.inboxMu.Unlock()
	return len(l.inbox) > 0
}

// help takes a turn unless somebody has one. Every driver looks for mail after
// it lets go, so no job is left behind.
func (l *loop) help() {
	for l.driver.TryLock() {
		closed := l.closed
		if !closed {
			if l.drive(); l.submitErr != nil {
				l.ring.Interrupt()
			}
		}
		l.driver.Unlock()
		if closed || !l.hasMail() {
			return
		}
	}
}

// drive runs the jobs and the completions, and submits in one call all that they queued.
func (l *loop) drive() {
	for range maxRounds {
		l.inboxMu.Lock()
		jobs := l.inbox
		l.inbox = nil
		l.inboxMu.Unlock()
		for _, job := range jobs {
			job()
		}
		l.ring.Reap(l.complete)
		// Submitting fails only while the kernel is short of memory, so run tries again.
		if l.submitErr = l.ring.Submit(); !l.ring.Ready() {
			return
		}
	}
}

func (l *loop) complete(completion ring.Completion) {
	if x := l.waiting[completion.ID]; x != nil {
		delete(l.waiting, completion.ID)
		x.step(func() { x.complete(int(completion.Result)) })
	}
}

// sweep aborts the exchanges whose peer has gone silent.
func (l *loop) sweep(now time.Time) {
	timeout := l.uring.config.StallTimeout
	for _, x := range l.waiting {
		if now.Sub(x.queuedAt) > timeout && (x.state != receiving || x.conn.silence() > timeout) {
			x.abort(ErrStalled)
		}
	}
	l.submitErr = l.ring.Submit()
	l.uring.pool.closeIdle(idleTimeout)
}
