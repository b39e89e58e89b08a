package parquet

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"lakesql/exec/internal/decompress"
	"lakesql/internal/memory"
)

// pageBuffer is a decompressed page. Some writers make a single page of millions
// of rows, so it is decompressed only as far as it is read, and readers that are
// in it at the same time share it and take turns at that work.
type pageBuffer struct {
	chunk  *ChunkData // nil for a buffer that isn't shared
	stored *byte      // identifies the page
	users  int        // guarded by chunk.buffersMu

	mu       sync.Mutex
	progress sync.Cond
	isBusy   bool // a reader is taking a step, without the lock
	data     []byte
	done     int // bytes of data
	stream   decompress.Stream
	err      error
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
		c.buffers[i].progress.L = &c.buffers[i].mu
	}
	c.buffers[i].users++
	return c.buffers[i]
}

// start readies the decompression of the page, unless another reader has.
func (b *pageBuffer) start(env *Env, p *page) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data == nil {
		p.verify()
		stored, size := p.packed()
		checkExpansion(b.chunk.codec, len(stored), size)
		data := allocPadded(env, size)
		b.stream, b.data = startInflating(b.chunk.codec, data, stored), data
	}
}

// fill returns at least the page's first bytes, or all that it has. Without
// wait it gives up as soon as another reader is at work.
func (b *pageBuffer) fill(bytes int, wait bool) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.done < min(bytes, len(b.data)) && b.err == nil && (wait || !b.isBusy) {
		if b.isBusy {
			b.progress.Wait()
		} else {
			b.step()
		}
	}
	checkInflated(b.chunk.codec, b.err)
	return b.data[:b.done]
}

// step drops the lock while it works.
func (b *pageBuffer) step() {
	done, err := 0, errors.New("the decoder crashed") // what the other readers learn of a panic
	b.isBusy = true
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		if b.done, b.err, b.isBusy = done, err, false; done == len(b.data) {
			b.closeStream()
		}
		b.progress.Broadcast()
	}()
	done, err = b.stream.Step()
}

func (b *pageBuffer) closeStream() {
	if b.stream != nil {
		b.stream.Close()
		b.stream = nil
	}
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
	b.closeStream()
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
