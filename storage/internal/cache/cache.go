// Package cache keeps byte ranges of remote objects in memory and on local disk.
//
// A range belongs to one version of one object, so it is never stale. Each tier
// is a segmented LRU: a range that has been read only once can push out only
// others of its kind, so one big scan doesn't empty the cache. A range that is
// being downloaded is in the index too, and later readers wait for it.
//
// Invariants:
//
//  1. The extents of one object don't overlap.
//  2. An extent's bytes never change, so they are read without the lock.
//  3. No failure of the cache fails a read. The store is asked instead.
package cache

import (
	"bytes"
	"container/list"
	"crypto/sha256"
	"log/slog"
	"sync"

	"github.com/google/btree"
)

// Options size a cache.
type Options struct {
	// MemoryBytes and DiskBytes bound the tiers.
	MemoryBytes, DiskBytes int64
	// Dir holds the disk tier. If it is empty, or can't be used, there is none.
	Dir    string
	Logger *slog.Logger
}

// Cache is safe for concurrent use.
type Cache struct {
	options Options
	opening sync.Once
	dir     *directory // nil without a disk tier
	writing sync.WaitGroup

	mu           sync.Mutex
	index        *btree.BTreeG[*extent]
	memory, disk tier
	unwritten    list.List // of *extent, oldest first
	isWriting    bool
	closed       bool
	versions     map[string]string // learnt for objects that came without one
}

// objectID is a hash of an object's name, size and version.
type objectID [sha256.Size]byte

// extent is a range of an object, on its way, in memory, or on disk.
type extent struct {
	object         objectID
	offset, length int64

	arrival          *arrival // nil once it has arrived
	data             []byte   // nil unless it is in memory
	inMemory, onDisk slot
}

// arrival is done when a download has ended. Its data is nil if that failed.
type arrival struct {
	done chan struct{}
	data []byte
}

func (e *extent) end() int64 { return e.offset + e.length }

// New returns a cache that touches its folder only when it is first used. The caller must Close it.
func New(options Options) *Cache {
	return &Cache{
		options: options, versions: map[string]string{},
		memory: tier{limitBytes: options.MemoryBytes, slotOf: func(e *extent) *slot { return &e.inMemory }},
		disk:   tier{limitBytes: options.DiskBytes, slotOf: func(e *extent) *slot { return &e.onDisk }},
		index: btree.NewG(32, func(a, b *extent) bool {
			order := bytes.Compare(a.object[:], b.object[:])
			return order < 0 || order == 0 && a.offset < b.offset
		}),
	}
}

// open takes over what an earlier process left. That had earned its place, so it starts out protected.
func (c *Cache) open() {
	if c.options.Dir == "" {
		return
	}
	dir, found, err := openDirectory(c.options.Dir)
	if err != nil {
		c.options.Logger.Info("the cache stays in memory", "folder", c.options.Dir, "reason", err)
		return
	}
	c.mu.Lock()
	c.dir = dir
	var unwanted []*extent
	for _, e := range found {
		if len(c.overlapping(e.object, e.offset, e.end())) > 0 {
			unwanted = append(unwanted, e)
			continue
		}
		c.index.ReplaceOrInsert(e)
		c.disk.add(e, storedBytes(e.length))
		c.disk.touch(e)
	}
	unwanted = append(unwanted, c.trim(&c.disk, 0)...)
	c.mu.Unlock()
	dir.remove(unwanted...)
}

// Close waits until the disk tier has what memory holds.
func (c *Cache) Close() error {
	c.opening.Do(func() {})
	c.mu.Lock()
	wasClosed := c.closed
	c.closed = true
	c.mu.Unlock()
	if c.writing.Wait(); c.dir == nil || wasClosed {
		return nil
	}
	return c.dir.close()
}

// overlapping returns in order the extents that hold any of the bytes from offset to end.
func (c *Cache) overlapping(object objectID, offset, end int64) (found []*extent) {
	from := &extent{object: object, offset: offset}
	c.index.DescendLessOrEqual(from, func(e *extent) bool {
		if e.object == object && e.end() > offset {
			from = e
		}
		return false
	})
	c.index.AscendRange(from, &extent{object: object, offset: end}, func(e *extent) bool {
		found = append(found, e)
		return true
	})
	return found
}

// settle ends an extent's download. It owns data, which is nil after a failure.
func (c *Cache) settle(e *extent, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.arrival.data = data
	close(e.arrival.done)
	if e.arrival = nil; data == nil {
		c.index.Delete(e)
		return
	}
	e.data = data
	c.memory.add(e, e.length+extentOverheadBytes)
	c.trim(&c.memory, 0)
	if c.dir == nil || c.closed {
		return
	}
	if c.unwritten.PushBack(e); !c.isWriting {
		c.isWriting = true
		c.writing.Go(func() {
			for c.writeNext() {
			}
		})
	}
}

// trim makes room in a tier, and returns what it took out.
func (c *Cache) trim(t *tier, roomBytes int64) (evicted []*extent) {
	for e := t.victim(roomBytes); e != nil; e = t.victim(roomBytes) {
		c.drop(t, e)
		evicted = append(evicted, e)
	}
	return evicted
}

func (c *Cache) drop(from *tier, e *extent) {
	if from.remove(e); from == &c.memory {
		e.data = nil
	}
	if e.data == nil && !c.disk.holds(e) && c.isIndexed(e) {
		c.index.Delete(e)
	}
}

func (c *Cache) isIndexed(e *extent) bool {
	found, _ := c.index.Get(e)
	return found == e
}

// writeNext copies one extent to disk. One that memory has dropped meanwhile is
// lost, so a disk slower than the network holds up nothing.
func (c *Cache) writeNext() (more bool) {
	c.mu.Lock()
	if c.isWriting = c.unwritten.Len() > 0; !c.isWriting {
		c.mu.Unlock()
		return false
	}
	e := c.unwritten.Remove(c.unwritten.Front()).(*extent)
	data, costBytes := e.data, storedBytes(e.length)
	if data == nil || !c.disk.admits(costBytes) {
		c.mu.Unlock()
		return true
	}
	evicted := c.trim(&c.disk, costBytes)
	c.mu.Unlock()
	c.dir.remove(evicted...)
	if err := c.dir.write(e, data); err != nil {
		c.options.Logger.Debug("a range was not cached on disk", "error", err)
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isIndexed(e) && len(c.overlapping(e.object, e.offset, e.end())) > 0 {
		c.dir.remove(e)
		return true
	}
	c.index.ReplaceOrInsert(e)
	if c.disk.add(e, costBytes); e.inMemory.protected {
		c.disk.touch(e)
	}
	return true
}

// discard forgets an extent whose file is damaged or gone.
func (c *Cache) discard(e *extent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.disk.holds(e) {
		c.drop(&c.disk, e)
		c.dir.remove(e)
	}
}
