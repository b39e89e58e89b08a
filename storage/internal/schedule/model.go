package schedule

import (
	"sync"
	"time"
)

const (
	mebibyte = 1 << 20

	// What Durner, Leis and Neumann measured on S3. They hold until an endpoint shows its own.
	priorBaseSeconds   = 0.030
	priorSecondsPerMiB = 0.020
	// The weight of each new measurement.
	smoothing = 1.0 / 32
	// A smaller body says more about the clock than about the link.
	minTimedBytes = 128 << 10

	// On TPC-H a request took as much CPU time as 400 KB of body, both ends counted.
	maxGapBytes = 384 << 10

	minRequestBytes = 256 << 10
	// The paper finds 8 to 16 MiB the cheapest for long scans.
	cheapRequestBytes = 12 * mebibyte
	maxRequestBytes   = 16 * mebibyte
)

// Model predicts that a request to one endpoint takes base + size × perMiB, and
// learns both constants. The zero value is ready, and safe for concurrent use.
type Model struct {
	mu     sync.Mutex
	latest latency
}

type latency struct{ baseSeconds, secondsPerMiB float64 }

// Observe learns from a request that got its first byte after firstByte and its last after total.
func (m *Model) Observe(sizeBytes int, firstByte, total time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.latest.orPrior()
	l.baseSeconds = smooth(l.baseSeconds, firstByte.Seconds())
	if sizeBytes >= minTimedBytes {
		l.secondsPerMiB = smooth(l.secondsPerMiB, (total-firstByte).Seconds()*mebibyte/float64(sizeBytes))
	}
	m.latest = l
}

// smooth caps the sample, so that one stall doesn't pass for the norm.
func smooth(average, sample float64) float64 {
	return max(average+smoothing*(min(sample, 4*average)-average), 1e-5)
}

func (m *Model) latency() latency {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest.orPrior()
}

func (l latency) orPrior() latency {
	if l == (latency{}) {
		return latency{priorBaseSeconds, priorSecondsPerMiB}
	}
	return l
}

func (l latency) seconds(sizeBytes int64) float64 {
	return l.baseSeconds + l.secondsPerMiB*float64(sizeBytes)/mebibyte
}

// requestBytes returns the largest request that arrives within the time. Even
// an urgent one may spend a sixth of the base on its body: halving it again
// would gain little.
func (l latency) requestBytes(withinSeconds float64) int64 {
	size := max(withinSeconds-l.baseSeconds, l.baseSeconds/6) / l.secondsPerMiB * mebibyte
	return int64(min(max(size, minRequestBytes), maxRequestBytes))
}

// gapBytes returns the widest gap worth downloading to save a request: one that
// takes less time and less CPU than a request does, and adds little to this one.
func (l latency) gapBytes(requestBytes int64) int64 {
	return min(int64(l.baseSeconds/l.secondsPerMiB*mebibyte), requestBytes/2, maxGapBytes)
}
