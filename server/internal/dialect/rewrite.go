package dialect

import (
	"slices"
	"strings"
)

// MarkerPrefix begins the name of each function that stands for syntax which
// vitess lacks. The planner gives these their meaning.
const MarkerPrefix = "lakesql_"

// rewrites are tried in order at each token. One that applies consumes tokens,
// emits their replacement and returns true.
var rewrites = []func(*rewriter) bool{
	(*rewriter).qualifiedTable,
	(*rewriter).timeTravel,
	(*rewriter).typedLiteral,
	(*rewriter).odbcEscape,
	(*rewriter).rollup,
	(*rewriter).quantifier,
	(*rewriter).nullsOrder,
	(*rewriter).withinGroup,
	(*rewriter).frameOffset,
	(*rewriter).literalSpelling,
	(*rewriter).namesCollation,
	(*rewriter).storageHint,
	(*rewriter).parenthesizedQuery,
	(*rewriter).synonym,
	(*rewriter).parameterKey,
	(*rewriter).keywordArguments,
	(*rewriter).operatorWords,
}

// rewriter copies tokens to out, and knows just enough of where it is in the statement.
type rewriter struct {
	*parser
	out    []token
	levels []level
}

// level is the state inside one pair of parentheses.
type level struct {
	isQuery     bool // FROM here begins a clause, unlike in EXTRACT(... FROM ...)
	inFrom      bool
	inKeys      bool // in the list of an ORDER BY, GROUP BY or PARTITION BY
	wantsTable  bool // the next token begins a table reference
	start       int  // where the inside begins in out
	groupBy     int  // where the list of the last GROUP BY begins in out
	closesTwice bool // a rewrite opened another parenthesis with this one
}

func (p *parser) rewrite(tokens []token) []token {
	r := &rewriter{parser: p.over(tokens), out: make([]token, 0, len(tokens)+8), levels: []level{{}}}
	for !r.atEnd() {
		// Most of a long INSERT is commas and what follows them, where no rewrite begins.
		isPlain := r.peek().is(",") || r.peek().kind == text && r.peekAt(-1).is(",")
		if isPlain || !slices.ContainsFunc(rewrites, func(rewrite func(*rewriter) bool) bool { return rewrite(r) }) {
			r.copyToken()
		}
	}
	return r.out
}

func (r *rewriter) level() *level { return &r.levels[len(r.levels)-1] }

// emit adds keywords and symbols, which have spaces between them.
func (r *rewriter) emit(phrase string) { r.out = append(r.out, made(phrase, r.peekAt(-1))...) }

func (r *rewriter) emitToken(kind tokenKind, value string) {
	r.out = append(r.out, token{kind: kind, value: value, start: r.peekAt(-1).start})
}

func made(phrase string, cause token) (tokens []token) {
	for spelling := range strings.SplitSeq(phrase, " ") {
		kind := symbol
		if isLetter(spelling[0]) {
			kind = word
		}
		tokens = append(tokens, token{kind: kind, value: spelling, start: cause.start})
	}
	return tokens
}

func (r *rewriter) copyToken() {
	previous, t, level := r.peekAt(-1), r.next(), r.level()
	r.out = append(r.out, t)
	wantedTable := level.wantsTable
	level.wantsTable = false
	level.inKeys = t.is("BY") || level.inKeys && !t.isAny("LIMIT", "SELECT")
	switch {
	case t.is("("):
		r.open(wantedTable)
	case t.is(")") && len(r.levels) > 1:
		if level.closesTwice {
			r.emit(")")
		}
		r.levels = r.levels[:len(r.levels)-1]
	case t.is(","):
		level.wantsTable = level.inFrom
	case t.kind != word || previous.is("."):
	case t.isAny("SELECT", "DELETE", "SHOW"):
		level.isQuery, level.inFrom = true, false
	case t.is("FROM") && level.isQuery, t.is("JOIN"), t.is("STRAIGHT_JOIN") && level.inFrom, t.is("UPDATE") && !previous.isAny("FOR", "KEY"):
		level.inFrom, level.wantsTable = true, true
	case t.is("TABLE"):
		level.wantsTable = true
	case t.is("BY") && previous.is("GROUP"):
		level.groupBy = len(r.out)
	case t.isAny("WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "SET", "UNION", "INTERSECT", "EXCEPT", "INTO", "WITH", "VALUES"):
		level.inFrom = false
	}
}

func (r *rewriter) open(inFrom bool) {
	r.levels = append(r.levels, level{inFrom: inFrom, wantsTable: inFrom, start: len(r.out)})
}

// qualifiedTable turns a table's name of three or more parts into two: a.b.c becomes `a.b`.`c`.
func (r *rewriter) qualifiedTable() bool {
	if !r.level().wantsTable || !r.peek().isName() || !r.peekAt(1).is(".") || !r.peekAt(2).isName() {
		return false
	}
	name := r.tableName()
	r.emitToken(quotedName, name.Database)
	r.emit(".")
	r.emitToken(quotedName, name.Table)
	r.level().wantsTable = false
	return true
}

// timeTravel turns each spelling of AS OF into FOR SYSTEM_TIME FROM 'kind' TO,
// the one clause in which vitess keeps two values. finishAsOf reads them back.
func (r *rewriter) timeTravel() bool {
	if !r.level().inFrom || r.level().wantsTable || r.peek().kind != word || r.peekAt(-1).is(".") {
		return false
	}
	start, kind := r.position, AsOfAny
	hasFor := r.accept("FOR")
	if r.accept("VERSION", "SYSTEM_VERSION") {
		kind = AsOfVersion
	} else if r.accept("TIMESTAMP", "SYSTEM_TIME") {
		kind = AsOfTime
	}
	if hasFor && kind != AsOfAny && r.sees("AS OF") == 0 {
		refuse("time travel takes one point, as in FOR SYSTEM_TIME AS OF '2024-01-31 12:00:00'; ranges are not supported")
	}
	if hasFor && kind == AsOfAny || !r.accept("AS OF") {
		r.position = start
		return false
	}
	r.emit("FOR SYSTEM_TIME FROM")
	r.emitToken(text, kind)
	r.emit("TO")
	return true
}

// typedLiteral turns DATE '...' into lakesql_date('...'), and likewise TIME and TIMESTAMP.
func (r *rewriter) typedLiteral() bool {
	if r.peekAt(1).kind != text || !r.peek().isAny("DATE", "TIME", "TIMESTAMP") || r.peekAt(-1).is(".") {
		return false
	}
	r.emitTyped(strings.ToLower(r.next().value))
	return true
}

func (r *rewriter) emitTyped(typeName string) {
	r.emit(MarkerPrefix + typeName + " (")
	r.emitToken(text, r.text())
	r.emit(")")
}

// odbcEscape reads {d '...'}, {t '...'}, {ts '...'}, {fn ...} and {oj ...}, which ODBC tools send.
func (r *rewriter) odbcEscape() bool {
	switch {
	case !r.peek().isAny("{", "}"):
		return false
	case r.accept("{ d"):
		r.emitTyped("date")
	case r.accept("{ t"):
		r.emitTyped("time")
	case r.accept("{ ts"):
		r.emitTyped("timestamp")
	default:
		return r.accept("{ fn", "{ oj", "}")
	}
	return true
}

// rollup turns both spellings of ROLLUP into lakesql_rollup(...), and renames GROUPING.
func (r *rewriter) rollup() bool {
	groupBy := r.level().groupBy
	switch {
	case r.peek().kind != word:
		return false
	case groupBy > 0 && r.accept("WITH ROLLUP"):
		r.out = slices.Insert(r.out, groupBy, made(MarkerPrefix+"rollup (", r.peekAt(-1))...)
		r.emit(")")
	case groupBy > 0 && groupBy == len(r.out) && r.sees("ROLLUP (") > 0, r.sees("GROUPING (") > 0:
		r.emit(MarkerPrefix + strings.ToLower(r.next().value))
	default:
		return false
	}
	return true
}

// quantifier turns x > ALL (query) into x > lakesql_all((query)), and likewise ANY and SOME.
func (r *rewriter) quantifier() bool {
	if !r.peek().isAny("ALL", "ANY", "SOME") || !r.peekAt(1).is("(") || !r.peekAt(-1).isAny("=", "<>", "!=", "<", "<=", ">", ">=") {
		return false
	}
	marker := "any"
	if r.next().is("ALL") {
		marker = "all"
	}
	r.emit(MarkerPrefix + marker + " (")
	r.copyToken()
	r.level().closesTwice = true
	return true
}

// nullsOrder turns NULLS FIRST into a further sort key, lakesql_nulls_first(), and likewise LAST.
func (r *rewriter) nullsOrder() bool {
	if !r.peek().is("NULLS") || r.peekAt(-1).isAny("SELECT", "DISTINCT", ",", ".") || !r.accept("NULLS FIRST", "NULLS LAST") {
		return false
	}
	r.emit(", " + MarkerPrefix + "nulls_" + strings.ToLower(r.peekAt(-1).value) + " ( )")
	return true
}

// withinGroup turns percentile_cont(f) WITHIN GROUP (ORDER BY x) into percentile_cont(x, f),
// with a third argument TRUE for DESC, and likewise percentile_disc.
func (r *rewriter) withinGroup() bool {
	if !r.peek().isAny("percentile_cont", "percentile_disc") || !r.peekAt(1).is("(") {
		return false
	}
	ahead := r.over(r.tokens[r.position+2:])
	fraction := ahead.until()
	if !ahead.accept(") WITHIN GROUP ( ORDER BY") {
		return false
	}
	key := ahead.until("ASC", "DESC", ",")
	arguments := slices.Concat(key, made(",", r.peek()), fraction)
	if !ahead.accept("ASC") && ahead.accept("DESC") {
		arguments = append(arguments, made(", TRUE", r.peek())...)
	}
	if !ahead.peek().is(")") {
		ahead.fail("one sort key")
	}
	// The arguments go back into the input, since they may need rewrites of their own.
	r.tokens = slices.Concat(r.tokens[:r.position+2], arguments, ahead.rest())
	r.copyToken()
	return true
}

// frameOffset turns 0.5 PRECEDING into INTERVAL 'lakesql_offset 0.5' DAY PRECEDING, since
// vitess takes only an integer there, or an interval of a literal and a known unit.
func (r *rewriter) frameOffset() bool {
	if !r.peekAt(-1).isAny("ROWS", "RANGE", "BETWEEN", "AND") || !r.peekAt(1).isAny("PRECEDING", "FOLLOWING") ||
		r.peek().kind != number || strings.Trim(r.peek().value, "0123456789") == "" {
		return false
	}
	r.emit("INTERVAL")
	r.emitToken(text, MarkerPrefix+"offset "+r.next().value)
	r.emit("DAY")
	return true
}

// storageHints are the options of SELECT that only tune MySQL's own storage.
var storageHints = []string{"HIGH_PRIORITY", "SQL_SMALL_RESULT", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT"}

func (r *rewriter) storageHint() bool {
	return r.peek().isAny(storageHints...) && (r.peekAt(-1).is("SELECT") || r.peekAt(-1).isAny(selectOptions...)) && r.accept(storageHints...)
}

// namesCollation turns the COLLATE of SET NAMES, which vitess drops, into an assignment of its own.
func (r *rewriter) namesCollation() bool {
	if !r.peekAt(-2).is("NAMES") || !r.peekAt(-3).isAny("SET", ",") || !r.tokens[0].is("SET") || !r.accept("COLLATE") {
		return false
	}
	r.emit(", collation_connection =")
	r.emitToken(text, r.nameOrText())
	return true
}

// literalSpelling reads 0b101 and N'text', which vitess takes for names.
func (r *rewriter) literalSpelling() bool {
	switch t := r.peek(); {
	case t.kind == number && strings.HasPrefix(t.value, "0b"):
		r.emitToken(verbatim, "b'"+r.next().value[2:]+"'")
	case t.is("N") && r.peekAt(1).kind == text && r.peekAt(1).start == t.end:
		r.position++
	default:
		return false
	}
	return true
}
