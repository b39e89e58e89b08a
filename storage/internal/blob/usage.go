package blob

import (
	"context"
	"sync/atomic"
)

// S3 Standard's list prices in us-east-1. Deletes are free.
const (
	readRequestDollars  = 0.0004 / 1000
	writeRequestDollars = 0.005 / 1000
)

// Usage counts requests, retries included, and bytes. Local files count bytes alone.
type Usage struct {
	Gets, Heads, Lists, Puts, Deletes atomic.Int64
	BytesRead, BytesWritten           atomic.Int64
	// Twins are the Gets that were sent because another was late.
	Twins atomic.Int64
	// BytesCached came from the cache, or from a download that another read began. They aren't in BytesRead.
	BytesCached atomic.Int64
}

// Requests returns the number of requests of all kinds.
func (u *Usage) Requests() int64 {
	return u.Gets.Load() + u.Heads.Load() + u.Lists.Load() + u.Puts.Load() + u.Deletes.Load()
}

// Cost returns what the requests cost in dollars at S3's list price.
func (u *Usage) Cost() float64 {
	return float64(u.Gets.Load()+u.Heads.Load())*readRequestDollars +
		float64(u.Lists.Load()+u.Puts.Load())*writeRequestDollars
}

type usageKey struct{}

// usages is the counts that a context's work goes to, innermost first.
type usages struct {
	*Usage
	outer *usages
}

// WithUsage returns a context whose work is counted in usage too.
func WithUsage(ctx context.Context, usage *Usage) context.Context {
	outer, _ := ctx.Value(usageKey{}).(*usages)
	return context.WithValue(ctx, usageKey{}, &usages{usage, outer})
}

// Count calls add with each Usage of ctx.
func Count(ctx context.Context, add func(*Usage)) {
	for u, _ := ctx.Value(usageKey{}).(*usages); u != nil; u = u.outer {
		if u.Usage != nil {
			add(u.Usage)
		}
	}
}

type backgroundKey struct{}

// WithBackground returns a context whose reads give way to those of queries.
func WithBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// IsBackground reports whether ctx comes from WithBackground.
func IsBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }
