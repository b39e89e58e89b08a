package window

import (
	"math"

	"lakesql/exec/internal/flow"
	"lakesql/exec/internal/keys"
	"lakesql/exec/internal/sort"
	"lakesql/internal/memory"
	"lakesql/internal/plan"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// A sieve with more partitions or heap entries than this misses the cache, and gives up.
const (
	maxSievedPartitions = 1 << 18
	maxSieveEntries     = 1 << 21
)

// sieve drops, on one worker and before the sort, the rows that Limit others of
// their partition have already outdone.
type sieve struct {
	*window
	partitions *keys.Groups
	// best holds a heap of Limit merits for each partition, with the least on top.
	best    []uint64
	gaveUp  bool
	merits  []uint64
	columns []*vector.Vector
	flat    vector.Vector
	kept    []int32
	picker  vector.Picker
}

// sieved returns the input without many of the rows that rank past the limit.
func (w *window) sieved(input flow.Stream) flow.Stream {
	keyTypes := plan.Map(w.partition, func(column int) types.Type { return input.Columns[column].Type })
	return flow.Stream{Columns: input.Columns, Run: func(sink flow.Sink) {
		sieves := make([]sieve, w.query.Workers())
		for i := range sieves {
			sieves[i] = sieve{window: w, partitions: keys.NewGroups(keyTypes, w.query.Memory)}
			defer sieves[i].giveUp()
		}
		input.Run(func(worker *flow.Worker) flow.Consumer {
			s, next := &sieves[worker.Index], sink(worker)
			return func(b *vector.Batch) bool {
				b = s.sift(b)
				return b.Len == 0 || next(b)
			}
		})
	}}
}

func (s *sieve) giveUp() {
	s.partitions.Free()
	memory.Free(s.query.Memory, s.best)
	s.best, s.gaveUp = nil, true
}

func (s *sieve) sift(b *vector.Batch) *vector.Batch {
	if s.gaveUp {
		return b
	}
	s.columns = flow.Pick(s.columns, b.Columns, s.partition)
	partitionOfRow, limit := s.partitions.Find(s.columns, b.Len), int(min(s.node.Limit, maxSieveEntries+1))
	entries := s.partitions.Len() * limit
	if s.partitions.Len() > maxSievedPartitions || entries > maxSieveEntries || s.query.MemoryShort(16*int64(entries)) {
		s.giveUp()
		return b
	}
	s.best, s.kept = memory.ResizeZeroed(s.query.Memory, s.best, entries), s.kept[:0]
	for row, merit := range s.rate(b.Columns[s.order[0]].Flat(&s.flat), s.node.Order[0]) {
		if heap := s.best[int(partitionOfRow[row])*limit:][:limit]; merit >= heap[0] {
			replaceLeast(heap, merit)
			s.kept = append(s.kept, int32(row))
		}
	}
	if len(s.kept) == b.Len {
		return b
	}
	return s.picker.Pick(b.Columns, s.kept)
}

// rate gives each value a merit. One with more sorts earlier; equal merits say nothing.
func (s *sieve) rate(v *vector.Vector, key plan.SortKey) []uint64 {
	s.merits = vector.Sized(s.merits, v.Len)
	sort.Prefixes(v, s.merits)
	var flip, ofNull uint64
	if !key.Descending {
		flip = math.MaxUint64
	}
	if key.NullsFirst {
		ofNull = math.MaxUint64
	}
	for row := range s.merits {
		if s.merits[row] ^= flip; v.IsNull(row) {
			s.merits[row] = ofNull
		}
	}
	return s.merits
}

func replaceLeast(heap []uint64, merit uint64) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] < heap[child] {
			child++
		}
		if heap[child] >= merit {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = merit
}
