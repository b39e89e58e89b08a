package keys

import (
	"math/bits"

	"lakesql/internal/memory"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// Groups numbers distinct keys from 0.
// NULL is a key like any other. It belongs to one worker.
type Groups struct {
	// Keys holds a row for each group.
	Keys *vector.Batch

	account *memory.Account
	slots   []slot // open addressing, at most half full
	shift   uint
	// hashIsKey holds while the key is one integer that was never NULL.
	hashIsKey bool
	codes     codeCache

	flattener            vector.Flattener
	hashes               []uint64
	ids, added           []int32
	candidates, ofGroups []int32
	positions            []uint32
	differs              []bool
}

type slot struct {
	hash  uint64
	group int32 // plus 1; 0 is an empty slot
}

const firstSlots = 256

// NewGroups returns an empty table for keys of these types.
func NewGroups(keyTypes []types.Type, account *memory.Account) *Groups {
	return &Groups{
		Keys: vector.NewBatch(keyTypes, account), account: account,
		hashIsKey: len(keyTypes) == 1 && keyTypes[0].Physical() == types.I64,
	}
}

// Len returns the number of groups.
func (g *Groups) Len() int { return g.Keys.Len }

// Clear forgets all groups and keeps the storage.
func (g *Groups) Clear() {
	g.Keys.Clear()
	clear(g.slots)
	g.codes.forget()
}

// Free forgets all groups and gives the storage back.
func (g *Groups) Free() {
	memory.Free(g.account, g.slots)
	g.slots = nil
	g.Clear()
	g.Keys.Free()
}

// Find returns the group of each of n rows, and adds those that are new. The
// result is valid until the next call.
func (g *Groups) Find(keys []*vector.Vector, n int) []int32 {
	if len(keys) == 0 {
		g.Keys.Len, g.ids = 1, vector.Sized(g.ids, n) // never written, so all 0
		return g.ids
	}
	if ids, ok := g.codes.find(g, keys, n); ok {
		return ids
	}
	return g.findByHash(keys, n)
}

func (g *Groups) findByHash(keys []*vector.Vector, n int) []int32 {
	keys = g.flattener.Flatten(keys)
	g.hashes = Hash(g.hashes, keys, n)
	g.hashIsKey = g.hashIsKey && !keys[0].HasNulls()
	g.reserve(g.Len() + n)
	g.ids, g.positions = vector.Sized(g.ids, n), vector.Sized(g.positions, n)
	for i, hash := range g.hashes {
		g.positions[i] = uint32(hash >> g.shift)
	}
	for open := vector.AllRows(n); len(open) > 0; open = g.mismatches(keys, open) {
		g.claim(open)
		g.Keys.AppendRows(&vector.Batch{Len: n, Columns: keys}, g.added)
		if g.hashIsKey {
			break
		}
	}
	return g.ids
}

// claim moves each row to the first slot that is empty, and takes it, or that has the row's hash.
func (g *Groups) claim(rows []int32) {
	slots, mask, count := g.slots, uint32(len(g.slots)-1), int32(g.Len())
	added, hashes, positions, ids := g.added[:0], g.hashes, g.positions, g.ids
	for _, row := range rows {
		hash, position := hashes[row], positions[row]&mask
		for slots[position].hash != hash && slots[position].group != 0 {
			position = (position + 1) & mask
		}
		if slots[position].group == 0 {
			count++
			slots[position] = slot{hash, count}
			added = append(added, row)
		}
		ids[row], positions[row] = slots[position].group-1, position+1
	}
	g.added = added
}

// mismatches returns the rows whose group has their hash but another key.
func (g *Groups) mismatches(keys []*vector.Vector, rows []int32) []int32 {
	g.ofGroups, g.differs = vector.Sized(g.ofGroups, len(rows)), vector.Sized(g.differs, len(rows))
	clear(g.differs)
	for i, row := range rows {
		g.ofGroups[i] = g.ids[row]
	}
	for i, key := range keys {
		MarkDiffering(g.differs, key, rows, g.Keys.Columns[i], g.ofGroups)
	}
	g.candidates = g.candidates[:0]
	for i, row := range rows {
		if g.differs[i] {
			g.candidates = append(g.candidates, row)
		}
	}
	return g.candidates
}

func (g *Groups) reserve(groups int) {
	if 2*groups <= len(g.slots) {
		return
	}
	old := g.slots
	size := max(firstSlots, 1<<bits.Len(uint(2*groups)))
	g.slots, g.shift = memory.AllocZeroed[slot](g.account, size), uint(65-bits.Len(uint(size)))
	for _, entry := range old {
		if entry.group != 0 {
			position := int(entry.hash >> g.shift)
			for g.slots[position].group != 0 {
				position = (position + 1) & (size - 1)
			}
			g.slots[position] = entry
		}
	}
	memory.Free(g.account, old)
}

// FirstRows appends to rows the first row of each group that a Find added.
// ids is its result, and known the number of groups before it.
func (g *Groups) FirstRows(rows, ids []int32, known int) []int32 {
	taken := vector.Sized(g.differs, g.Len()-known)
	clear(taken)
	for row, id := range ids {
		if at := int(id) - known; at >= 0 && !taken[at] {
			taken[at], rows = true, append(rows, int32(row))
		}
	}
	g.differs = taken
	return rows
}
