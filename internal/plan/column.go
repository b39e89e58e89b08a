package plan

import (
	"iter"
	"math/bits"
	"slices"

	"lakesql/internal/types"
)

// ColumnID identifies a column within one query. Ids start at 1.
type ColumnID int32

// Column is an output of a node.
type Column struct {
	ID       ColumnID
	Name     string
	Type     types.Type
	Nullable bool
}

// Ref returns the expression that reads the column.
func (c Column) Ref() *Expr {
	return &Expr{Op: OpColumn, Type: c.Type, Nullable: c.Nullable, ID: c.ID, Name: c.Name}
}

// Column returns the column that an OpColumn reads.
func (e *Expr) Column() Column { return Column{e.ID, e.Name, e.Type, e.Nullable} }

// IndexOf returns the position of a column in a list, or -1.
func IndexOf(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// TypesOf returns the type of each column.
func TypesOf(columns []Column) []types.Type {
	return Map(columns, func(c Column) types.Type { return c.Type })
}

// IDs hands out the column ids of one query.
type IDs struct{ last ColumnID }

// New returns a column with an unused id.
func (ids *IDs) New(name string, t types.Type, nullable bool) Column {
	ids.last++
	return Column{ids.last, name, t, nullable}
}

// Like returns a new column with the name and type of c.
func (ids *IDs) Like(c Column) Column { return ids.New(c.Name, c.Type, c.Nullable) }

// Assign returns a new column that holds e, named after it.
func (ids *IDs) Assign(e *Expr) Assignment {
	return Assignment{ids.New(e.Label(), e.Type, e.Nullable), e}
}

// ColumnSet is a set of columns. Its methods return new sets.
type ColumnSet []uint64

// SetOf returns the set of the columns.
func SetOf(columns ...Column) (set ColumnSet) {
	for _, c := range columns {
		set.add(c.ID)
	}
	return set
}

// Uses returns the columns that the expressions read. Nil ones are skipped.
func Uses(exprs ...*Expr) (set ColumnSet) {
	for _, e := range exprs {
		if e != nil {
			set.addUses(e)
		}
	}
	return set
}

func (s *ColumnSet) addUses(e *Expr) {
	if e.Op == OpColumn {
		s.add(e.ID)
	}
	for _, arg := range e.Args {
		s.addUses(arg)
	}
}

func (s *ColumnSet) add(id ColumnID) {
	for int(id>>6) >= len(*s) {
		*s = append(*s, 0)
	}
	(*s)[id>>6] |= 1 << (id & 63)
}

func (s ColumnSet) word(i int) uint64 {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func (s ColumnSet) combine(other ColumnSet, op func(a, b uint64) uint64) ColumnSet {
	combined := make(ColumnSet, max(len(s), len(other)))
	for i := range combined {
		combined[i] = op(s.word(i), other.word(i))
	}
	return combined
}

// Has reports whether the column is in s.
func (s ColumnSet) Has(id ColumnID) bool { return s.word(int(id>>6))>>(id&63)&1 != 0 }

// Union returns the columns in either set.
func (s ColumnSet) Union(other ColumnSet) ColumnSet {
	return s.combine(other, func(a, b uint64) uint64 { return a | b })
}

// Intersect returns the columns in both sets.
func (s ColumnSet) Intersect(other ColumnSet) ColumnSet {
	return s.combine(other, func(a, b uint64) uint64 { return a & b })
}

// Without returns the columns of s that other lacks.
func (s ColumnSet) Without(other ColumnSet) ColumnSet {
	return s.combine(other, func(a, b uint64) uint64 { return a &^ b })
}

// Len returns the number of columns.
func (s ColumnSet) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// IsEmpty reports whether s has no column.
func (s ColumnSet) IsEmpty() bool { return s.Len() == 0 }

// Overlaps reports whether the sets share a column.
func (s ColumnSet) Overlaps(other ColumnSet) bool { return !s.Intersect(other).IsEmpty() }

// Covers reports whether e reads only columns of s.
func (s ColumnSet) Covers(e *Expr) bool {
	return !e.Contains(func(part *Expr) bool { return part.Op == OpColumn && !s.Has(part.ID) })
}

// Touches reports whether e reads a column of s.
func (s ColumnSet) Touches(e *Expr) bool {
	return e.Contains(func(part *Expr) bool { return part.Op == OpColumn && s.Has(part.ID) })
}

// Keep returns those of the columns that are in s.
func (s ColumnSet) Keep(columns []Column) []Column {
	kept, _ := Split(columns, func(c Column) bool { return s.Has(c.ID) })
	return kept
}

// All yields the ids in ascending order.
func (s ColumnSet) All() iter.Seq[ColumnID] {
	return func(yield func(ColumnID) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(ColumnID(i<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
