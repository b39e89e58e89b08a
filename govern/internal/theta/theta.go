// Package theta estimates how many values are distinct, with the theta sketch of
// Apache DataSketches that Iceberg's statistics files hold.
//
// A sketch keeps the smallest hashes that it has seen. If they all lie below a
// share theta of the hash range, there were about their number / theta values.
// The hash and the stored form are DataSketches', so Java can merge our sketches.
package theta

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/twmb/murmur3"
)

const (
	// keptHashes is DataSketches' default, for a standard error of 1.6%.
	keptHashes = 4096
	seed       = 9001
)

// Sketch is for one goroutine.
type Sketch struct {
	// theta is above every hash that is kept.
	theta  uint64
	hashes map[uint64]struct{}
}

// New returns a sketch of no values.
func New() *Sketch { return &Sketch{theta: math.MaxInt64, hashes: map[uint64]struct{}{}} }

// Add counts a value. As in DataSketches, an empty one doesn't count.
func (s *Sketch) Add(value []byte) {
	if len(value) > 0 {
		hash, _ := murmur3.SeedSum128(seed, seed, value)
		s.insert(hash >> 1)
	}
}

func (s *Sketch) insert(hash uint64) {
	if hash >= s.theta || hash == 0 {
		return
	}
	if s.hashes[hash] = struct{}{}; len(s.hashes) >= 2*keptHashes {
		s.trim()
	}
}

// Merge counts the values of another sketch too.
func (s *Sketch) Merge(other *Sketch) {
	s.theta = min(s.theta, other.theta)
	for hash := range other.hashes {
		s.insert(hash)
	}
}

// trim drops the hashes that aren't needed, and returns the others in order.
func (s *Sketch) trim() []uint64 {
	sorted := slices.Sorted(maps.Keys(s.hashes))
	if len(sorted) > keptHashes {
		s.theta = min(s.theta, sorted[keptHashes])
	}
	kept, _ := slices.BinarySearch(sorted, s.theta)
	for _, hash := range sorted[kept:] {
		delete(s.hashes, hash)
	}
	return sorted[:kept]
}

// Estimate returns the number of distinct values, which is exact up to 4,096.
func (s *Sketch) Estimate() int64 {
	count := len(s.trim())
	return int64(math.Round(float64(count) / (float64(s.theta) / math.MaxInt64)))
}

// Bytes returns the sketch in the ordered compact form, serial version 3:
//
//	words of preamble (1) | version (1) | family (1) | unused (2) | flags (1) | hash of the seed (2)
//	count of hashes (4) | unused (4)      unless the sketch is empty
//	theta (8)                             unless the count is exact
//	the hashes, ascending (8 each)
func (s *Sketch) Bytes() []byte {
	const (
		version, compactFamily            = 3, 3
		readOnly, empty, compact, ordered = 2, 4, 8, 16
	)
	hashes := s.trim()
	seedHash, _ := murmur3.Sum128(binary.LittleEndian.AppendUint64(nil, seed))
	out := binary.LittleEndian.AppendUint16([]byte{1, version, compactFamily, 0, 0, readOnly | compact | ordered}, uint16(seedHash))
	if len(hashes) == 0 {
		out[5] |= empty
		return out
	}
	if out = binary.LittleEndian.AppendUint64(out, uint64(len(hashes))); s.theta < math.MaxInt64 {
		out = binary.LittleEndian.AppendUint64(out, s.theta)
	}
	out[0] = byte(len(out) / 8)
	for _, hash := range hashes {
		out = binary.LittleEndian.AppendUint64(out, hash)
	}
	return out
}
