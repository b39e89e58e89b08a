// Package wheel spreads periodic visits evenly over their period. Members are
// hashed into buckets, and each bucket comes due at its own moment.
//
// Those moments follow from the clock alone. So they are the same on every
// server and after a restart, and no visit is late because another was slow.
package wheel

import "time"

// Buckets is how many a wheel has. A day's wheel turns by one each minute.
const Buckets = 1440

// Wheel holds members that are each due once in a period. It isn't safe for concurrent use.
type Wheel[T comparable] struct {
	step    time.Duration
	buckets map[int64]map[T]struct{}
	// turned counts the steps from 1970 to the last Turn.
	turned int64
}

// New returns an empty wheel.
func New[T comparable](period time.Duration, now time.Time) *Wheel[T] {
	w := &Wheel[T]{step: period / Buckets, buckets: map[int64]map[T]struct{}{}}
	w.turned = w.steps(now)
	return w
}

func (w *Wheel[T]) steps(now time.Time) int64 { return now.UnixNano() / int64(w.step) }

// Add puts a member in the bucket of its hash.
func (w *Wheel[T]) Add(member T, hash uint64) {
	bucket := int64(hash % Buckets)
	if w.buckets[bucket] == nil {
		w.buckets[bucket] = map[T]struct{}{}
	}
	w.buckets[bucket][member] = struct{}{}
}

// Remove undoes Add, and reports whether the wheel is then empty.
func (w *Wheel[T]) Remove(member T, hash uint64) (isEmpty bool) {
	bucket := int64(hash % Buckets)
	if delete(w.buckets[bucket], member); len(w.buckets[bucket]) == 0 {
		delete(w.buckets, bucket)
	}
	return len(w.buckets) == 0
}

// Turn visits the members that have come due since the last call, each at most once.
func (w *Wheel[T]) Turn(now time.Time, visit func(T)) {
	last := w.steps(now)
	for step := max(w.turned, last-Buckets) + 1; step <= last; step++ {
		for member := range w.buckets[step%Buckets] {
			visit(member)
		}
	}
	w.turned = last
}
