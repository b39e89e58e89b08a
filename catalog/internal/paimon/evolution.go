package paimon

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"lakesql/internal/lake"
	"lakesql/internal/types"
)

// storedAs returns how to read a column from files that were written when it was old.
func storedAs(column lake.Column, current, old field) (lake.Column, error) {
	from, _ := old.Type.sql()
	to := column.Type
	switch column.Name = old.Name; {
	case layouts[old.Type.name] != column.Layout || cutsOrPads(old.Type, current.Type):
	case column.Layout != lake.Plain:
		return column, mapChildren(&column, current, old)
	case from == to, from.Kind == types.Int && to.Kind == types.Int && from.Bits < to.Bits, from.Kind == types.Float && to.Kind == types.Double:
		return column, nil
	case castsAlike(from, to):
		column.Type = from
		return column, nil
	}
	return column, unsupported("change of column %q from %s to %s", current.Name, old.Type.spelled, current.Type.spelled)
}

// cutsOrPads reports whether Paimon's cast fits values to a length or precision, which the types that queries see don't have.
func cutsOrPads(old, current dataType) bool {
	from, _ := old.sql()
	to, _ := current.sql()
	switch {
	case old.spelled == current.spelled:
		return false
	case current.name == "CHAR" || current.name == "BINARY":
		return true
	case to.IsTemporal() && to.Kind != types.Date:
		return current.fractionDigits() < old.fractionDigits()
	case !to.IsText() || current.size < 0:
		return false
	case from.Kind == types.Int:
		return current.size < len(strconv.FormatInt(-1<<(from.Bits-1), 10))
	case from.Kind == types.Decimal:
		return old.size < 0 || current.size < old.size+len("-0.")
	case from.Kind == types.Date:
		return current.size < len(time.DateOnly)
	case from.Kind != to.Kind:
		return true // a character may take several bytes
	}
	return old.size < 0 || current.size < old.size
}

func (t dataType) fractionDigits() int {
	if t.size < 0 && strings.HasPrefix(t.name, "TIMESTAMP") {
		return microDigits
	}
	return max(t.size, 0)
}

// castsAlike reports whether MySQL's cast gives what Paimon's does, wherever it doesn't fail.
// None to DATE does: Paimon takes bare digits for a count of days, and rounds times before 1970 up.
func castsAlike(from, to types.Type) bool {
	switch from.Kind {
	case types.Int:
		return to.Kind == types.Int || to.Kind == types.Decimal || to.IsFloat() || to.Kind == types.String
	case types.Decimal:
		return to.Kind == types.Decimal || to.IsFloat() || to.Kind == types.String
	case types.Double:
		return to.Kind == types.Float
	case types.String:
		return to.Kind == types.Double || to.Kind == types.Decimal || to.Kind == types.Binary
	case types.Date:
		return to.Kind == types.String || to.Kind == types.Datetime
	}
	return false
}

// mapChildren finds the parts of a nested column in old files. A row whose fields
// changed is read by field ids, which every Paimon that can change one writes.
func mapChildren(column *lake.Column, current, old field) error {
	column.Children = slices.Clone(column.Children)
	isChanged := !slices.EqualFunc(current.Type.children, old.Type.children, func(a, b field) bool { return a.ID == b.ID && a.Name == b.Name })
	for i, child := range current.Type.children {
		at := i
		if isChanged {
			at, column.Children[i].FieldID = indexByID(old.Type.children, child.ID), child.ID
		}
		if at < 0 {
			continue
		}
		stored, err := storedAs(column.Children[i], child, old.Type.children[at])
		if err != nil {
			return err
		} else if stored.Type != column.Children[i].Type {
			return unsupported("change of the nested field %q to %s", child.Name, child.Type.spelled)
		}
		stored.Name, stored.Aliases = child.Name, []string{stored.Name}
		column.Children[i] = stored
	}
	return nil
}
