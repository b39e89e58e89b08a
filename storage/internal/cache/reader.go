package cache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"

	"lakesql/storage/internal/blob"
)

const (
	// Cached bytes between two missing ranges are fetched again, unless there are more than this.
	bridgeBytes = 256 << 10
	maxVersions = 1 << 17
)

// Source is where an object's bytes come from.
type Source interface {
	// Name tells the object from all others.
	Name() string
	// Fetch calls done once, with the version that it read.
	Fetch(ctx context.Context, piece blob.Piece, version string, done func(version string, err error))
}

// Reader reads one version of an object through a cache.
type Reader struct {
	cache  *Cache
	source Source
	object blob.Object
}

// Reader returns a reader of the object. With a nil cache it goes straight to the source.
//
// Iceberg's files come without a version, and are never rewritten. Theirs is
// learnt from the first reply, so a new process still trusts nothing on disk
// before the store has confirmed it.
func (c *Cache) Reader(source Source, object blob.Object) Reader {
	if c != nil {
		c.opening.Do(c.open)
	}
	return Reader{c, source, object}
}

func (r Reader) name() string { return fmt.Sprintf("%d %s", r.object.SizeBytes, r.source.Name()) }

// identify returns no version if none is known.
func (r Reader) identify() (id objectID, version string) {
	if version = r.object.Version; r.cache == nil {
		return id, version
	}
	name := r.name()
	if version == "" {
		r.cache.mu.Lock()
		version = r.cache.versions[name]
		r.cache.mu.Unlock()
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %s", strings.Trim(version, `"`), name)), version
}

func (r Reader) learn(version string) {
	c := r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.versions) >= maxVersions {
		clear(c.versions)
	}
	c.versions[r.name()] = version
}

// Holds reports whether Fetch would find all of the bytes without waiting.
func (r Reader) Holds(offset, length int64) bool {
	id, version := r.identify()
	if r.cache == nil || version == "" {
		return false
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	end := offset + length
	for _, e := range r.cache.overlapping(id, offset, end) {
		if e.offset > offset || e.arrival != nil {
			return false
		}
		offset = e.end()
	}
	return offset >= end
}

// Fetch fills the piece, and then calls done. What the cache holds is read on the caller's goroutine.
func (r Reader) Fetch(ctx context.Context, piece blob.Piece, done func(error)) {
	id, version := r.identify()
	switch {
	case r.cache == nil:
		r.source.Fetch(ctx, piece, version, func(_ string, err error) { done(err) })
	case version == "":
		r.fetchFirst(ctx, piece, done)
	default:
		f := &fetch{Reader: r, ctx: ctx, version: version, piece: piece, done: done}
		f.run(r.cache.plan(id, piece, !blob.IsBackground(ctx)))
	}
}

// fetchFirst downloads a piece of an object whose version isn't known yet.
func (r Reader) fetchFirst(ctx context.Context, piece blob.Piece, done func(error)) {
	r.source.Fetch(ctx, piece, "", func(version string, err error) {
		if err != nil || version == "" || blob.IsBackground(ctx) {
			done(err)
			return
		}
		go func() {
			r.learn(version)
			r.object.Version = version
			id, _ := r.identify()
			for _, s := range r.cache.plan(id, piece, true) {
				r.cache.keep(s, piece, nil)
			}
			done(nil)
		}()
	})
}

// step is a part of a piece: what one extent holds, or else what one request must bring.
type step struct {
	offset, end int64

	from    *extent
	data    []byte   // from's, if it was in memory
	arrival *arrival // from's, if it was on its way

	fills []*extent // new, and waiting for this request
}

// plan covers the piece with steps. With keep, it claims the missing ranges for the caller to settle.
func (c *Cache) plan(id objectID, piece blob.Piece, keep bool) (steps []step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, end := piece.Offset, piece.Offset+int64(len(piece.Into))
	lastRequest := -1
	request := func(until int64) {
		if until <= at {
			return
		}
		if lastRequest < 0 || at-steps[lastRequest].end > bridgeBytes {
			steps, lastRequest = append(steps, step{offset: at}), len(steps)
		}
		steps = steps[:lastRequest+1]
		s := &steps[lastRequest]
		if s.end = until; keep {
			e := &extent{object: id, offset: at, length: until - at, arrival: &arrival{done: make(chan struct{})}}
			c.index.ReplaceOrInsert(e)
			s.fills = append(s.fills, e)
		}
	}
	for _, e := range c.overlapping(id, at, end) {
		request(e.offset)
		steps = append(steps, step{offset: max(at, e.offset), end: min(end, e.end()), from: e, data: e.data, arrival: e.arrival})
		if at = e.end(); keep {
			c.memory.touch(e)
			c.disk.touch(e)
		}
	}
	request(end)
	return steps
}

// keep settles the extents that a request was to fill.
func (c *Cache) keep(s step, piece blob.Piece, failure error) {
	for _, e := range s.fills {
		var data []byte
		if failure == nil {
			data = bytes.Clone(piece.Into[e.offset-piece.Offset:][:e.length])
		}
		c.settle(e, data)
	}
}

// fetch is one call of Fetch, which ends with its last step.
type fetch struct {
	Reader
	ctx     context.Context
	version string
	piece   blob.Piece
	done    func(error)

	mu      sync.Mutex
	pending int
	err     error
}

func (f *fetch) run(steps []step) {
	f.pending = len(steps)
	for _, s := range steps {
		if s.from == nil {
			f.download(s)
		} else if s.arrival != nil {
			go f.await(s)
		}
	}
	for _, s := range steps {
		if s.from != nil && s.arrival == nil {
			f.read(s)
		}
	}
}

func (f *fetch) part(s step) []byte {
	return f.piece.Into[s.offset-f.piece.Offset : s.end-f.piece.Offset]
}

func (f *fetch) download(s step) {
	f.source.Fetch(f.ctx, blob.Piece{Offset: s.offset, Into: f.part(s)}, f.version, func(_ string, err error) {
		go func() { // copying would hold up the ring
			if errors.Is(err, blob.ErrChanged) && f.object.Version == "" {
				f.learn("")
			}
			f.cache.keep(s, f.piece, err)
			f.stepDone(err)
		}()
	})
}

func (f *fetch) await(s step) {
	select {
	case <-f.ctx.Done():
		f.stepDone(context.Cause(f.ctx))
	case <-s.arrival.done:
		if s.data = s.arrival.data; s.data != nil {
			f.read(s)
		} else {
			f.again(s) // its reader may only have been cancelled
		}
	}
}

func (f *fetch) read(s step) {
	if s.data != nil {
		copy(f.part(s), s.data[s.offset-s.from.offset:])
	} else if err := f.cache.dir.read(s.from, s.offset-s.from.offset, f.part(s)); err != nil {
		f.cache.discard(s.from)
		f.again(s)
		return
	}
	blob.Count(f.ctx, func(usage *blob.Usage) { usage.BytesCached.Add(s.end - s.offset) })
	f.stepDone(nil)
}

// again plans a step anew, now that its extent has left the index.
func (f *fetch) again(s step) {
	f.Fetch(f.ctx, blob.Piece{Offset: s.offset, Into: f.part(s)}, f.stepDone)
}

func (f *fetch) stepDone(err error) {
	f.mu.Lock()
	f.err, f.pending = cmp.Or(f.err, err), f.pending-1
	last := f.pending == 0
	f.mu.Unlock()
	if last {
		f.done(f.err)
	}
}
