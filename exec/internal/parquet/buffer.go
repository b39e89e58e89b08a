package parquet

import (
	"slices"
	"sync"
	"unsafe"

	"lakesql/internal/memory"
)

// pageBuffer is a decompressed page. Readers that are in one page at the same
// time share it: some writers make a single page of millions of rows, and the
// workers that split them would otherwise each decompress it all.
type pageBuffer struct {
	chunk  *ChunkData // nil for a buffer that isn't shared
	stored *byte      // identifies the page
	users  int        // guarded by chunk.buffersMu

	mu   sync.Mutex
	data []byte
}

func newPrivateBuffer(env *Env, size int) *pageBuffer {
	return &pageBuffer{data: allocPadded(env, size)}
}

func allocPadded(env *Env, size int) []byte {
	return memory.Alloc[byte](env.Memory, size+paddingBytes)[:size]
}

// share returns the buffer, perhaps not yet filled, for a page's stored bytes. The caller must release it.
func (c *ChunkData) share(stored []byte) *pageBuffer {
	c.buffersMu.Lock()
	defer c.buffersMu.Unlock()
	key := unsafe.SliceData(stored)
	i := slices.IndexFunc(c.buffers, func(b *pageBuffer) bool { return b.stored == key })
	if i < 0 {
		i, c.buffers = len(c.buffers), append(c.buffers, &pageBuffer{chunk: c, stored: key})
	}
	c.buffers[i].users++
	return c.buffers[i]
}

// fill decompresses the page unless that is done. Without wait it returns nil if it is under way.
func (b *pageBuffer) fill(env *Env, p *page, wait bool) []byte {
	if !lock(&b.mu, wait) {
		return nil
	}
	defer b.mu.Unlock()
	if b.data == nil {
		p.verify()
		stored, size := p.packed()
		checkExpansion(b.chunk.codec, len(stored), size)
		data := allocPadded(env, size)
		inflate(b.chunk.codec, data, stored)
		b.data = data
	}
	return b.data
}

// release frees the buffer, which may be nil, if the caller is its last user.
func (b *pageBuffer) release(env *Env) {
	if b == nil {
		return
	}
	if c := b.chunk; c != nil {
		c.buffersMu.Lock()
		defer c.buffersMu.Unlock()
		if b.users--; b.users > 0 {
			return
		}
		c.buffers = slices.DeleteFunc(c.buffers, func(other *pageBuffer) bool { return other == b })
	}
	memory.Free(env.Memory, b.data)
}

// lock reports whether it took the lock, which it always does with wait.
func lock(mu *sync.Mutex, wait bool) bool {
	if wait {
		mu.Lock()
		return true
	}
	return mu.TryLock()
}
