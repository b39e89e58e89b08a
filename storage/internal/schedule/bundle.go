package schedule

import (
	"cmp"
	"slices"
	"sync/atomic"

	"lakesql/storage/internal/blob"
)

// bundle is the blocks of one object that share buffers and requests. Most hold
// one. Neighbouring blocks are bundled when each alone would make a small request.
type bundle struct {
	blocks    []*Block
	remote    Remote // nil for a local file
	onDemand  bool   // the reader does the reading, of a local file or the cache
	spans     []span
	sizeBytes int64 // of the spans
	missing   int   // requests in flight, under the scheduler's lock
	sent      mark
	users     atomic.Int32
}

// span is neighbouring ranges that share a buffer.
type span struct {
	Range
	buffer []byte
}

func (u *bundle) object() blob.Object { return u.blocks[0].Object }

// spansOf groups the blocks' ranges, bridging gaps of up to gapBytes.
func spansOf(blocks []*Block, gapBytes int64) (spans []span, sizeBytes int64) {
	var ranges []Range
	for _, b := range blocks {
		ranges = append(ranges, b.Ranges...)
	}
	ranges = slices.DeleteFunc(ranges, func(r Range) bool { return r.Length == 0 })
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	for len(ranges) > 0 {
		start := ranges[0].Offset
		end := start
		for ; len(ranges) > 0 && ranges[0].Offset-end <= gapBytes; ranges = ranges[1:] {
			end = max(end, ranges[0].Offset+ranges[0].Length)
		}
		spans, sizeBytes = append(spans, span{Range: Range{start, end - start}}), sizeBytes+end-start
	}
	return spans, sizeBytes
}

func (u *bundle) merge(gapBytes int64) { u.spans, u.sizeBytes = spansOf(u.blocks, gapBytes) }

// adopt adds a block if one request of at most limitBytes can still bring them all.
func (u *bundle) adopt(b *Block, gapBytes, limitBytes int64) bool {
	if b.Object != u.object() {
		return false
	}
	spans, sizeBytes := spansOf([]*Block{{Ranges: []Range{u.spans[0].Range}}, b}, gapBytes)
	if len(spans) > 1 || sizeBytes > limitBytes {
		return false
	}
	u.blocks, u.spans, u.sizeBytes = append(u.blocks, b), spans, sizeBytes
	return true
}

// seal ends the bundle's growth, and shares its size among its blocks.
func (u *bundle) seal() {
	count := int64(len(u.blocks))
	for _, b := range u.blocks {
		b.bundle, b.sizeBytes = u, u.sizeBytes/count
	}
	u.blocks[0].sizeBytes += u.sizeBytes % count
	u.users.Store(int32(count))
}

// allocate gives the spans their buffers, and returns them cut into pieces of at most pieceBytes.
func (u *bundle) allocate(from buffers, pieceBytes int64) []blob.Piece {
	var pieces []blob.Piece
	for i := range u.spans {
		s := &u.spans[i]
		s.buffer = from.get(int(s.Length) + blob.SpareBytes)
		pieces = split(pieces, blob.Piece{Offset: s.Offset, Into: s.buffer[:s.Length]}, pieceBytes)
	}
	for _, b := range u.blocks {
		b.Data = make([][]byte, len(b.Ranges))
		for i, r := range b.Ranges {
			b.Data[i] = u.bytesOf(r)
		}
	}
	return pieces
}

func (u *bundle) bytesOf(r Range) []byte {
	if r.Length == 0 {
		return make([]byte, 0, blob.SpareBytes)
	}
	at, _ := slices.BinarySearchFunc(u.spans, r.Offset+1, func(s span, end int64) int { return cmp.Compare(s.Offset+s.Length, end) })
	return u.spans[at].buffer[r.Offset-u.spans[at].Offset:][:r.Length]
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

// leave recycles the buffers once every block has left.
func (u *bundle) leave(to buffers) {
	if u.users.Add(-1) > 0 {
		return
	}
	for _, s := range u.spans {
		if s.buffer != nil {
			to.put(s.buffer)
		}
	}
	u.spans = nil
}
