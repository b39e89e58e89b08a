// Package hedge says when a slow request deserves a twin.
//
// A request is late once it has taken longer than 95% of its endpoint's recent
// ones. Twins are paid from a budget that each request adds to. Half of the
// budget is kept for requests that are late twice over, so that the ordinary
// tail can't use up what a real stall needs.
package hedge

import (
	"slices"
	"sync"
	"time"
)

// MaxTwins bounds the twins of one request. A twin can stall too.
const MaxTwins = 3

const (
	// A little over the 5% of requests that are late by definition.
	earnedPerRequest = 0.055
	maxSavedTwins    = 64
	firstTwins       = 8

	// The paper saw under 5% of first bytes take longer than this.
	priorFirstByte = 200 * time.Millisecond
	priorPerMiB    = 60 * time.Millisecond
	// Less than this is the scheduler's noise, not the store's.
	minFirstByte = 20 * time.Millisecond
	// A smaller body says more about the clock than about the link.
	minTimedBytes = 128 << 10

	keptSamples    = 256
	samplesPerSort = 16
)

// Policy serves one endpoint. The zero value is ready, and safe for concurrent use.
type Policy struct {
	mu                sync.Mutex
	firstByte, perMiB tail
	spent             float64 // twins, less what requests have earned
}

// tail tracks the time after which a sample counts as late.
type tail struct {
	samples [keptSamples]time.Duration
	count   int
	late    time.Duration
}

func (t *tail) add(sample time.Duration) {
	t.samples[t.count%keptSamples] = sample
	if t.count++; t.count%samplesPerSort != 0 {
		return
	}
	sorted := t.samples
	kept := sorted[:min(t.count, keptSamples)]
	slices.Sort(kept)
	// A twin needs the median time itself, so just past the median it can't win.
	t.late = max(kept[len(kept)*95/100], kept[len(kept)/2]*3/2)
}

func (t *tail) lateOr(prior time.Duration) time.Duration {
	if t.count < samplesPerSort {
		return prior
	}
	return t.late
}

// Observe learns from a request that succeeded, and adds to the budget.
func (p *Policy) Observe(sizeBytes int, firstByte, total time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spent = max(p.spent-earnedPerRequest, firstTwins-maxSavedTwins)
	p.firstByte.add(firstByte)
	if sizeBytes >= minTimedBytes {
		p.perMiB.add(time.Duration(float64(total-firstByte) * (1 << 20) / float64(sizeBytes)))
	}
}

// Patience returns how long to wait for a first byte and for sizeBytes more.
func (p *Policy) Patience(sizeBytes int64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	body := float64(p.perMiB.lateOr(priorPerMiB)) * float64(sizeBytes) / (1 << 20)
	return max(p.firstByte.lateOr(priorFirstByte), minFirstByte) + time.Duration(body)
}

// Allow pays for a twin if the budget has one. A stalled request is late twice over.
func (p *Policy) Allow(stalled bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if saved := firstTwins - p.spent; saved < 1 || !stalled && saved < maxSavedTwins/2 {
		return false
	}
	p.spent++
	return true
}
