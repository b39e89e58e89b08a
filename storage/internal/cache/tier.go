package cache

import "container/list"

const (
	// The part of a tier that ranges read more than once may keep from newcomers.
	protectedPercent = 80
	// What an extent costs in memory beside its bytes.
	extentOverheadBytes = 256
)

// tier decides which extents stay, by segmented LRU.
type tier struct {
	limitBytes int64
	slotOf     func(*extent) *slot

	probation, protected      list.List // of *extent, newest first
	usedBytes, protectedBytes int64
}

// slot is an extent's place in a tier.
type slot struct {
	element   *list.Element // nil if it has none
	costBytes int64
	protected bool
}

func (t *tier) holds(e *extent) bool { return t.slotOf(e).element != nil }

// admits reports whether a newcomer fits without pushing out a protected extent.
func (t *tier) admits(costBytes int64) bool { return t.protectedBytes+costBytes <= t.limitBytes }

func (t *tier) add(e *extent, costBytes int64) {
	*t.slotOf(e) = slot{element: t.probation.PushFront(e), costBytes: costBytes}
	t.usedBytes += costBytes
}

func (t *tier) remove(e *extent) {
	s := t.slotOf(e)
	if s.protected {
		t.protected.Remove(s.element)
		t.protectedBytes -= s.costBytes
	} else {
		t.probation.Remove(s.element)
	}
	t.usedBytes -= s.costBytes
	*s = slot{}
}

// touch protects an extent that has been read again, if the tier holds it.
func (t *tier) touch(e *extent) {
	if !t.holds(e) {
		return
	}
	costBytes := t.slotOf(e).costBytes
	t.remove(e)
	*t.slotOf(e) = slot{element: t.protected.PushFront(e), costBytes: costBytes, protected: true}
	t.usedBytes, t.protectedBytes = t.usedBytes+costBytes, t.protectedBytes+costBytes
	for t.protectedBytes > t.limitBytes/100*protectedPercent {
		oldest := t.protected.Back().Value.(*extent)
		costBytes := t.slotOf(oldest).costBytes
		t.remove(oldest)
		t.add(oldest, costBytes)
	}
}

// victim returns the extent to evict for the sake of roomBytes, or nil if there is room.
func (t *tier) victim(roomBytes int64) *extent {
	if t.usedBytes+roomBytes <= t.limitBytes || t.probation.Len() == 0 {
		return nil
	}
	return t.probation.Back().Value.(*extent)
}
