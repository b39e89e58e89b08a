package storage

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
)

// maxRememberedObjects keeps the remembered listings to about 50 MB.
const maxRememberedObjects = 200_000

// Speculation lets work begin on the store's last answers to Stat, List and
// Glob while the store is asked again, which hides a round trip for each. Nothing
// that comes of such work may be shown or kept before Confirm has returned true.
type Speculation struct {
	onStale func()
	checks  sync.WaitGroup
	stale   atomic.Bool

	mu    sync.Mutex
	ended bool
}

// NewSpeculation returns a speculation that calls onStale, on any goroutine, as soon as its work is known to be in vain.
func NewSpeculation(onStale func()) *Speculation { return &Speculation{onStale: onStale} }

// check runs holds in the background, unless the speculation has ended.
func (s *Speculation) check(holds func() bool) (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.checks.Go(func() {
			if !holds() && !s.stale.Swap(true) {
				s.onStale()
			}
		})
	}
	return !s.ended
}

type speculationKey struct{}

// speculating is a speculation, and the context whose end also ends its checks.
type speculating struct {
	*Speculation
	lifetime context.Context
}

// WithSpeculation returns a context whose remote listings may be remembered ones. A nil speculation changes nothing.
func WithSpeculation(ctx context.Context, s *Speculation) context.Context {
	return context.WithValue(ctx, speculationKey{}, speculating{s, ctx})
}

// Confirm waits for the store, and reports whether every answer still holds. Later ones come from the store.
func (s *Speculation) Confirm() bool {
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	s.checks.Wait()
	return !s.stale.Load()
}

type question struct{ verb, url string }

// answer is a whole listing. Only ErrNotFound is remembered as an error.
type answer struct {
	objects []Object
	err     error
}

func (a answer) isWorthKeeping() bool { return a.err == nil || errors.Is(a.err, ErrNotFound) }

func (a answer) equal(b answer) bool {
	return b.isWorthKeeping() && (a.err == nil) == (b.err == nil) && slices.EqualFunc(a.objects, b.objects, func(x, y Object) bool {
		return x.URL == y.URL && x.SizeBytes == y.SizeBytes && x.Version == y.Version && x.Modified.Equal(y.Modified)
	})
}

// answers is what a client remembers.
type answers struct {
	mu      sync.Mutex
	known   map[question]answer
	objects int
}

// recall returns ask's listing, or under a speculation the one that it gave last time.
func (m *answers) recall(ctx context.Context, q question, ask func(context.Context) iter.Seq2[Object, error]) iter.Seq2[Object, error] {
	s, _ := ctx.Value(speculationKey{}).(speculating)
	if s.Speculation == nil || IsLocal(q.url) {
		return ask(ctx)
	}
	return func(yield func(Object, error) bool) {
		m.mu.Lock()
		last, known := m.known[q]
		m.mu.Unlock()
		guess := last
		if !known || !s.check(func() bool {
			// The check outlives this call, and so perhaps its context.
			checking, cancel := context.WithCancel(context.WithoutCancel(ctx))
			defer cancel()
			defer context.AfterFunc(s.lifetime, cancel)()
			return guess.equal(m.refresh(q, ask(checking)))
		}) {
			last = m.refresh(q, ask(ctx))
		}
		for _, object := range last.objects {
			if !yield(object, nil) {
				return
			}
		}
		if last.err != nil {
			yield(Object{}, last.err)
		}
	}
}

func (m *answers) refresh(q question, ask iter.Seq2[Object, error]) (fresh answer) {
	for object, err := range ask {
		if fresh.err = err; err == nil {
			fresh.objects = append(fresh.objects, object)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if old, known := m.known[q]; known {
		m.objects -= 1 + len(old.objects)
		delete(m.known, q)
	}
	if !fresh.isWorthKeeping() || len(fresh.objects) >= maxRememberedObjects {
		return fresh
	}
	if m.objects += 1 + len(fresh.objects); m.known == nil || m.objects > maxRememberedObjects {
		m.known, m.objects = map[question]answer{}, 1+len(fresh.objects)
	}
	m.known[q] = fresh
	return fresh
}
