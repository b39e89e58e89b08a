package manifest

import (
	"math"
	"sync"
	"unsafe"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache keeps parsed manifests and manifest lists, and drops the least recently
// used beyond a size. It is safe for concurrent use.
type Cache struct {
	mu                    sync.Mutex
	files                 *simplelru.LRU[string, parsed]
	usedBytes, limitBytes int64
}

// parsed is a manifest list or a manifest.
type parsed struct {
	manifests []*Manifest
	entries   []Entry
	sizeBytes int64
}

// NewCache returns an empty cache.
func NewCache(limitBytes int64) *Cache {
	c := &Cache{limitBytes: limitBytes}
	// The only error is for a count that isn't positive.
	c.files, _ = simplelru.NewLRU(math.MaxInt32, func(_ string, p parsed) { c.usedBytes -= p.sizeBytes })
	return c
}

func (c *Cache) get(url string) (parsed, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.files.Get(url)
}

func (c *Cache) put(url string, p parsed) {
	const overheadBytes = 256
	p.sizeBytes = overheadBytes
	for _, m := range p.manifests {
		p.sizeBytes += int64(int(unsafe.Sizeof(*m)) + len(m.Path) + len(m.Partitions)*overheadBytes/2)
	}
	for _, e := range p.entries {
		p.sizeBytes += int64(int(unsafe.Sizeof(e)+unsafe.Sizeof(*e.File)) + len(e.Path) + len(e.ReferencedPath) + len(e.Partition) + len(e.Metrics) + 8*len(e.SplitOffsets))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files.Remove(url)
	if p.sizeBytes > c.limitBytes {
		return
	}
	c.files.Add(url, p)
	for c.usedBytes += p.sizeBytes; c.usedBytes > c.limitBytes; {
		c.files.RemoveOldest()
	}
}
