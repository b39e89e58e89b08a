// Package probe measures a store by reading objects that are already there.
package probe

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"lakesql/internal/memory"
	"lakesql/storage/internal/blob"
)

const (
	samplesPerSize = 12
	// Few enough to leave each request the link's full attention.
	samplesAtOnce = 2
	// The smallest of the sizes that the paper finds the cheapest.
	longScanBytes = 8 << 20
	maxRequests   = 512
	// Each step of concurrency lasts this long, and at least two requests.
	stepTime = 700 * time.Millisecond
	// A step within this share of the best throughput counts as filling the link.
	fullShare = 0.9
)

var sizes = []int64{4 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 8 << 20, 16 << 20}

// Report is what a store can do from this machine.
type Report struct {
	// Latencies are by request size, up to the size of the largest object.
	Latencies []Latency
	// Throughputs are by concurrency, for requests of RequestBytes.
	Throughputs  []Throughput
	RequestBytes int64
	// Requests is the least concurrency that reached 90% of the best throughput.
	Requests int
	// Filled says that more concurrency had stopped helping before the probe reached its limits.
	Filled bool
}

// Latency is how long requests of one size take.
type Latency struct {
	SizeBytes       int64
	Median, Slowest time.Duration
}

// Throughput is what some number of requests in flight deliver.
type Throughput struct {
	Requests       int
	BytesPerSecond float64
}

// Prober reads random ranges.
type Prober struct {
	// Objects aren't empty, and come largest first.
	Objects []blob.Object
	// Read makes one request.
	Read func(ctx context.Context, object blob.Object, piece blob.Piece) error
	// LimitBytes bounds what the steps of concurrency download, after the first.
	LimitBytes int64
}

// Run measures latency and then throughput.
func (p Prober) Run(ctx context.Context) (report Report, err error) {
	largest := p.Objects[0].SizeBytes
	for _, size := range sizes {
		latency, err := p.latency(ctx, min(size, largest))
		if err != nil {
			return report, err
		}
		if report.Latencies = append(report.Latencies, latency); size >= largest {
			break
		}
	}
	report.RequestBytes = min(largest, longScanBytes)
	best, flatSteps := 0.0, 0
	for requests := 1; requests <= maxRequests && !report.Filled; requests *= 2 {
		if requests > 1 && p.LimitBytes < 2*int64(requests)*report.RequestBytes {
			break
		}
		step, spentBytes, err := p.throughput(ctx, requests, report.RequestBytes)
		if err != nil {
			return report, err
		}
		if flatSteps++; fullShare*step.BytesPerSecond > best {
			flatSteps = 0
		}
		best, p.LimitBytes = max(best, step.BytesPerSecond), p.LimitBytes-spentBytes
		report.Throughputs, report.Filled = append(report.Throughputs, step), flatSteps == 2
	}
	enough := slices.IndexFunc(report.Throughputs, func(t Throughput) bool { return t.BytesPerSecond >= fullShare*best })
	report.Requests = report.Throughputs[enough].Requests
	return report, nil
}

func (p Prober) read(ctx context.Context, sizeBytes int64) error {
	fitting := len(p.Objects)
	if first := slices.IndexFunc(p.Objects, func(o blob.Object) bool { return o.SizeBytes < sizeBytes }); first >= 0 {
		fitting = first
	}
	object, buffer := p.Objects[rand.N(fitting)], memory.Get(int(sizeBytes))
	defer memory.Put(buffer)
	return p.Read(ctx, object, blob.Piece{Offset: rand.N(object.SizeBytes - sizeBytes + 1), Into: buffer})
}

func (p Prober) latency(ctx context.Context, sizeBytes int64) (Latency, error) {
	times := make([]time.Duration, samplesAtOnce+samplesPerSize)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(samplesAtOnce)
	for i := range times {
		reads.Go(func() error {
			start := time.Now()
			defer func() { times[i] = time.Since(start) }()
			return p.read(ctx, sizeBytes)
		})
	}
	err := reads.Wait()
	times = times[samplesAtOnce:] // the first may have had to connect
	slices.Sort(times)
	return Latency{sizeBytes, times[len(times)/2], times[len(times)-1]}, err
}

func (p Prober) throughput(ctx context.Context, requests int, sizeBytes int64) (step Throughput, spentBytes int64, err error) {
	var spent atomic.Int64
	reads, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for range requests {
		reads.Go(func() error {
			for n := 0; n < 2 || time.Since(start) < stepTime && spent.Load()+int64(requests)*sizeBytes <= p.LimitBytes; n++ {
				if err := p.read(ctx, sizeBytes); err != nil {
					return err
				}
				spent.Add(sizeBytes)
			}
			return nil
		})
	}
	err = reads.Wait()
	seconds := time.Since(start).Seconds()
	return Throughput{requests, float64(spent.Load()) / seconds}, spent.Load(), err
}
