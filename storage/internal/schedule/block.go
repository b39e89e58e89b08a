package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"lakesql/internal/memory"
	"lakesql/storage/internal/blob"
)

// Range is a run of bytes in an object.
type Range struct{ Offset, Length int64 }

// Check fails unless the range lies inside the object. A size of 0 counts as unknown.
func (r Range) Check(object blob.Object) error {
	size := cmp.Or(object.SizeBytes, math.MaxInt32)
	if r.Offset < 0 || r.Length < 0 || r.Offset > size || r.Length > size-r.Offset {
		return fmt.Errorf("%s: truncated or corrupt: %d bytes at offset %d are needed, and it has %d",
			object.URL, r.Length, r.Offset, object.SizeBytes)
	}
	return nil
}

// Block is the ranges of one object that are processed together.
type Block struct {
	Object blob.Object
	// Ranges may come in any order, and overlap.
	Ranges []Range
	// Tag belongs to the caller.
	Tag any
	// Data[i] holds Ranges[i] from Next until Release, with 32 more readable
	// bytes of capacity. Ranges may share memory, so it is read-only.
	Data [][]byte

	stream    *Stream
	remote    Remote // nil where the reader does the reading
	spans     []span
	sizeBytes int64 // of the spans
	missing   int   // requests in flight, under the scheduler's lock
	takenAt   time.Time
	released  atomic.Bool
}

// span is neighbouring ranges that share a buffer.
type span struct {
	Range
	members []int // indexes into Block.Ranges
	buffer  []byte
}

// merge groups the ranges into spans, bridging gaps of up to gapBytes.
func (b *Block) merge(gapBytes int64) {
	order := make([]int, 0, len(b.Ranges))
	for i, r := range b.Ranges {
		if r.Length > 0 {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(b.Ranges[i].Offset, b.Ranges[j].Offset) })
	b.spans, b.sizeBytes = nil, 0
	for len(order) > 0 {
		start := b.Ranges[order[0]].Offset
		end, count := start, 0
		for ; count < len(order) && b.Ranges[order[count]].Offset-end <= gapBytes; count++ {
			r := b.Ranges[order[count]]
			end = max(end, r.Offset+r.Length)
		}
		b.spans = append(b.spans, span{Range: Range{start, end - start}, members: order[:count]})
		b.sizeBytes += end - start
		order = order[count:]
	}
}

// allocate gives the spans their buffers, and returns them cut into pieces of at most pieceBytes.
func (b *Block) allocate(pieceBytes int64) []blob.Piece {
	var pieces []blob.Piece
	b.Data = make([][]byte, len(b.Ranges))
	for i, r := range b.Ranges {
		if r.Length == 0 {
			b.Data[i] = make([]byte, 0, blob.SpareBytes)
		}
	}
	for i := range b.spans {
		s := &b.spans[i]
		s.buffer = memory.Get(int(s.Length) + blob.SpareBytes)
		for _, member := range s.members {
			r := b.Ranges[member]
			b.Data[member] = s.buffer[r.Offset-s.Offset:][:r.Length]
		}
		pieces = split(pieces, blob.Piece{Offset: s.Offset, Into: s.buffer[:s.Length]}, pieceBytes)
	}
	return pieces
}

// split appends whole in equal parts, since the longest decides when it is complete.
func split(pieces []blob.Piece, whole blob.Piece, pieceBytes int64) []blob.Piece {
	length := int64(len(whole.Into))
	count := (length-1)/pieceBytes + 1
	for part := range slices.Chunk(whole.Into, int((length-1)/count+1)) {
		pieces = append(pieces, blob.Piece{Offset: whole.Offset, Into: part})
		whole.Offset += int64(len(part))
	}
	return pieces
}

func (b *Block) recycle() {
	for _, s := range b.spans {
		if s.buffer != nil {
			memory.Put(s.buffer)
		}
	}
	b.spans, b.Data = nil, nil
}

// Release recycles Data. Further calls do nothing.
func (b *Block) Release() {
	if b.stream == nil || b.released.Swap(true) {
		return
	}
	b.recycle()
	if account := b.stream.options.Memory; account != nil {
		account.Shrink(b.sizeBytes)
	}
	if b.remote != nil {
		b.stream.observeProcessed(b.sizeBytes, time.Since(b.takenAt))
	}
}
