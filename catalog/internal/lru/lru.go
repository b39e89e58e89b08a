// Package lru is a cache that is bounded in bytes.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overheadBytes is what any entry takes beside its key and its value.
const overheadBytes = 256

// Cache drops the least recently used values beyond a size. It is safe for concurrent use.
type Cache[V any] struct {
	mu                    sync.Mutex
	entries               *simplelru.LRU[string, entry[V]]
	usedBytes, limitBytes int64
}

type entry[V any] struct {
	value     V
	sizeBytes int64
}

// New returns an empty cache.
func New[V any](limitBytes int64) *Cache[V] {
	c := &Cache[V]{limitBytes: limitBytes}
	// The only error is for a count that isn't positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt32, func(_ string, e entry[V]) { c.usedBytes -= e.sizeBytes })
	return c
}

// Get returns a value if it is there.
func (c *Cache[V]) Get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, found := c.entries.Get(key)
	return e.value, found
}

// Put keeps a value, unless it is larger than the cache.
func (c *Cache[V]) Put(key string, value V, sizeBytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if sizeBytes += overheadBytes; sizeBytes > c.limitBytes {
		return
	}
	c.entries.Add(key, entry[V]{value, sizeBytes})
	for c.usedBytes += sizeBytes; c.usedBytes > c.limitBytes; {
		c.entries.RemoveOldest()
	}
}
