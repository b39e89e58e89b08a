package lake

import (
	"slices"
	"strings"

	"lakesql/internal/types"
)

// Bounds is what is known of a column in some set of rows. The zero value
// knows nothing.
type Bounds struct {
	// No value is below Min or above Max, in the order of types.Compare, where
	// NaN is greatest: leave Max out for floats that may hold one.
	Min, Max       types.Value
	HasMin, HasMax bool
	NoNulls        bool
	AllNulls       bool
}

// Exactly returns the bounds of rows that all hold value.
func Exactly(value types.Value) Bounds {
	if value.Null {
		return Bounds{AllNulls: true}
	}
	return Bounds{Min: value, Max: value, HasMin: true, HasMax: true, NoNulls: true}
}

// Cover returns the bounds of two sets of rows together.
func (b Bounds) Cover(other Bounds) Bounds {
	noNulls := b.NoNulls && other.NoNulls
	if b.AllNulls {
		b = other
	} else if !other.AllNulls {
		if b.HasMin = b.HasMin && other.HasMin; b.HasMin && types.Compare(other.Min, b.Min) < 0 {
			b.Min = other.Min
		}
		if b.HasMax = b.HasMax && other.HasMax; b.HasMax && types.Compare(other.Max, b.Max) > 0 {
			b.Max = other.Max
		}
	}
	b.NoNulls = noNulls
	return b
}

// Predicate is a condition that statistics can decide. It has no negation:
// that is pushed into the leaves. Each value has its column's type and isn't NULL.
type Predicate interface {
	// MayMatch reports whether it could be true for some row within bounds.
	MayMatch(bounds func(column int) Bounds) bool
	// MustMatch reports whether it is true for every row within bounds.
	MustMatch(bounds func(column int) Bounds) bool
}

// And is true when all of its terms are.
type And []Predicate

// Or is true when any of its terms is.
type Or []Predicate

// Op is a comparison.
type Op uint8

// The comparisons.
const (
	Equal Op = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// Comparison compares a column with a value.
type Comparison struct {
	Column int
	Op     Op
	Value  types.Value
}

// In is true where a column equals one of the values.
type In struct {
	Column int
	Values []types.Value
}

// IsNull is true where a column is NULL, or with Negated where it isn't.
type IsNull struct {
	Column  int
	Negated bool
}

// HasPrefix is true where a text column starts with Prefix.
type HasPrefix struct {
	Column int
	Prefix string
}

// Negate returns the comparison that holds for the values where op doesn't.
func (op Op) Negate() Op {
	return [...]Op{NotEqual, Equal, GreaterOrEqual, Greater, LessOrEqual, Less}[op]
}

// Mirror returns the comparison with its sides swapped.
func (op Op) Mirror() Op {
	return [...]Op{Equal, NotEqual, Greater, GreaterOrEqual, Less, LessOrEqual}[op]
}

// Holds reports whether op accepts a result of types.Compare.
func (op Op) Holds(order int) bool {
	return [...]bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0}[op]
}

func (op Op) String() string { return [...]string{"=", "<>", "<", "<=", ">", ">="}[op] }

// admits reports whether some value within b could compare with value as op asks.
func (b Bounds) admits(op Op, value types.Value) bool {
	switch op {
	case Equal:
		return b.admits(LessOrEqual, value) && b.admits(GreaterOrEqual, value)
	case NotEqual:
		return b.admits(Less, value) || b.admits(Greater, value)
	case Less, LessOrEqual:
		return !b.AllNulls && (!b.HasMin || op.Holds(types.Compare(b.Min, value)))
	}
	return !b.AllNulls && (!b.HasMax || op.Holds(types.Compare(b.Max, value)))
}

// MayMatch implements Predicate.
func (p And) MayMatch(bounds func(int) Bounds) bool {
	return !slices.ContainsFunc(p, func(term Predicate) bool { return !term.MayMatch(bounds) })
}

// MustMatch implements Predicate.
func (p And) MustMatch(bounds func(int) Bounds) bool {
	return !slices.ContainsFunc(p, func(term Predicate) bool { return !term.MustMatch(bounds) })
}

// MayMatch implements Predicate.
func (p Or) MayMatch(bounds func(int) Bounds) bool {
	return slices.ContainsFunc(p, func(term Predicate) bool { return term.MayMatch(bounds) })
}

// MustMatch implements Predicate.
func (p Or) MustMatch(bounds func(int) Bounds) bool {
	return slices.ContainsFunc(p, func(term Predicate) bool { return term.MustMatch(bounds) })
}

// MayMatch implements Predicate.
func (p Comparison) MayMatch(bounds func(int) Bounds) bool {
	return bounds(p.Column).admits(p.Op, p.Value)
}

// MustMatch implements Predicate.
func (p Comparison) MustMatch(bounds func(int) Bounds) bool {
	b := bounds(p.Column)
	return b.NoNulls && !b.admits(p.Op.Negate(), p.Value)
}

// MayMatch implements Predicate.
func (p In) MayMatch(bounds func(int) Bounds) bool {
	b := bounds(p.Column)
	return slices.ContainsFunc(p.Values, func(value types.Value) bool { return b.admits(Equal, value) })
}

// MustMatch implements Predicate.
func (p In) MustMatch(bounds func(int) Bounds) bool {
	b := bounds(p.Column)
	return b.NoNulls && slices.ContainsFunc(p.Values, func(value types.Value) bool { return !b.admits(NotEqual, value) })
}

// MayMatch implements Predicate.
func (p IsNull) MayMatch(bounds func(int) Bounds) bool {
	return !IsNull{p.Column, !p.Negated}.MustMatch(bounds)
}

// MustMatch implements Predicate.
func (p IsNull) MustMatch(bounds func(int) Bounds) bool {
	if p.Negated {
		return bounds(p.Column).NoNulls
	}
	return bounds(p.Column).AllNulls
}

// MayMatch implements Predicate.
func (p HasPrefix) MayMatch(bounds func(int) Bounds) bool {
	b := bounds(p.Column)
	startsAbove := b.HasMin && b.Min.S > p.Prefix && !strings.HasPrefix(b.Min.S, p.Prefix)
	endsBelow := b.HasMax && b.Max.S < p.Prefix
	return !b.AllNulls && !startsAbove && !endsBelow
}

// MustMatch implements Predicate.
func (p HasPrefix) MustMatch(bounds func(int) Bounds) bool {
	b := bounds(p.Column)
	return b.NoNulls && b.HasMin && b.HasMax && strings.HasPrefix(b.Min.S, p.Prefix) && strings.HasPrefix(b.Max.S, p.Prefix)
}
