package activity

import (
	"slices"
	"time"
)

// DurationBounds are the upper bounds of the classes by which statements are counted.
var DurationBounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute,
}

// Totals count the statements that have ended since the server began.
type Totals struct {
	Statements, Failures                    int64
	Rows, BytesRead, BytesWritten, Requests int64
	Elapsed, Queued                         time.Duration
	// ByDuration has a class for each of DurationBounds, and one for the rest.
	ByDuration [len(DurationBounds) + 1]int64
}

func (t *Totals) add(e Entry) {
	if t.Statements++; e.ErrorCode != 0 {
		t.Failures++
	}
	t.Rows, t.Requests = t.Rows+e.Rows, t.Requests+e.Requests
	t.BytesRead, t.BytesWritten = t.BytesRead+e.BytesRead, t.BytesWritten+e.BytesWritten
	t.Elapsed, t.Queued = t.Elapsed+e.Elapsed, t.Queued+e.Queued
	class, _ := slices.BinarySearch(DurationBounds[:], e.Elapsed)
	t.ByDuration[class]++
}

// Totals returns the counts so far.
func (r *Registry) Totals() Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.totals
}
