package dialect

import "slices"

// The rewrites here respell the forms of MySQL's queries that vitess lacks.

// parenthesizedQuery makes a derived table of a query in parentheses that has
// an ORDER BY or LIMIT of its own after it, or a WITH before it.
func (r *rewriter) parenthesizedQuery() bool {
	if !r.peek().is("(") || !r.seesQuery() {
		return false
	}
	previous := r.peekAt(-1)
	followsWith := previous.is(")") && len(r.levels) == 1 && !r.level().isQuery && r.tokens[0].is("WITH")
	isNested := previous.is("(") && (r.level().wantsTable || r.peekAt(-2).isAny("AS", "IN", "EXISTS"))
	if r.position > 0 && !followsWith && !isNested {
		return false
	}
	ahead := r.over(r.tokens[r.position+1:])
	ahead.until()
	if !ahead.accept(")") || !ahead.peek().isAny("ORDER", "LIMIT") && (!followsWith || !ahead.atEnd()) {
		return false
	}
	end := r.position + 1 + ahead.position
	r.tokens = slices.Concat(r.tokens[:r.position], made("SELECT * FROM", r.peek()), r.tokens[r.position:end], made("AS "+MarkerPrefix+"query", r.peek()), r.tokens[end:])
	return true
}

// synonym respells DISTINCTROW, and drops words that only state a default.
func (r *rewriter) synonym() bool {
	switch previous := r.peekAt(-1); {
	case r.peek().kind != word || previous.is("."):
		return false
	case r.accept("DISTINCTROW"):
		r.emit("DISTINCT")
		return true
	case previous.is("NATURAL"):
		return r.accept("INNER")
	case previous.isAny(")", "FIRST") && r.peekAt(2).isAny("OVER", "RESPECT"):
		return r.accept("RESPECT NULLS", "FROM FIRST")
	}
	return false
}

// parameterKey keeps a parameter in ORDER BY or GROUP BY from being taken for a column's position.
func (r *rewriter) parameterKey() bool {
	t := r.peek()
	if t.kind != number || !r.level().inKeys || !r.peekAt(-1).isAny("BY", ",") || r.source[t.start:max(t.start, t.end)] != "?" {
		return false
	}
	r.emit("COALESCE (")
	r.copyToken()
	r.emit(")")
	return true
}
