package dialect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"
	"github.com/dolthub/vitess/go/vt/vterrors"

	"lakesql/internal/sqlerr"
	"lakesql/internal/syntax"
)

// The kinds of time travel. The value that a table's AS OF takes is text: one of these, then what the user gave.
const (
	AsOfAny     = "any:"
	AsOfVersion = "version:"
	AsOfTime    = "time:"
)

// vitess parses tokens that make a whole statement.
func (p *parser) vitess(tokens []token) ast.Statement {
	statement := p.parseRewritten(p.rewrite(tokens))
	var items []*ast.AliasedExpr
	syntax.Walk(statement, func(node any) bool {
		switch node := node.(type) {
		case *ast.SQLVal, *ast.ColName:
			return false
		case *ast.AliasedTableExpr:
			finishTable(node)
		case *ast.SetOp:
			refuseLock(node.Lock)
		case *ast.Select:
			refuseLock(node.Lock)
			if node.QueryOpts.SQLCalcFoundRows {
				refuse("SQL_CALC_FOUND_ROWS is not supported: use COUNT(*) OVER () or a second query")
			}
			for _, item := range node.SelectExprs {
				if item, ok := item.(*ast.AliasedExpr); ok {
					items = append(items, item)
				}
			}
		}
		return true
	})
	p.nameColumns(items, tokens)
	return statement
}

// maxRetriedTokens bounds the work of parsing a statement again and again.
const maxRetriedTokens = 2_000_000

// parseRewritten parses tokens. Vitess reserves words that MySQL doesn't, so where
// it stops at or just after such a word, that is quoted if the parse then gets further.
func (p *parser) parseRewritten(tokens []token) ast.Statement {
	statement, stop, reason := p.tryVitess(tokens)
	for retried := 0; statement == nil && stop < len(tokens) && retried < maxRetriedTokens; retried += len(tokens) {
		grouped := groupChain(tokens, stop)
		if grouped == nil {
			break
		}
		tokens = grouped
		statement, stop, reason = p.tryVitess(tokens)
	}
	for back, retried := 0, 0; statement == nil && back <= 2 && retried < maxRetriedTokens; back++ {
		i := stop - back
		if i <= 0 || i >= len(tokens) || !tokens[i].mayBeName() || i+1 < len(tokens) && tokens[i+1].is("JOIN") && tokens[i].is("FULL") {
			continue
		}
		tokens[i].kind, retried = quotedName, retried+len(tokens)
		if parsed, further, why := p.tryVitess(tokens); parsed != nil || further > stop {
			statement, stop, reason, back = parsed, further, why, -1
		} else {
			tokens[i].kind = word
		}
	}
	if statement == nil {
		p.failAt(p.over(tokens).peekAt(stop), reason)
	}
	return statement
}

// tryVitess returns a statement, or else the index of the token that was refused, and why.
func (p *parser) tryVitess(tokens []token) (statement ast.Statement, stop int, reason string) {
	printed, ends := p.print(tokens)
	statement, err := ast.ParseWithOptions(context.Background(), printed, ast.ParserOptions{PipesAsConcat: p.mode.PipesAsConcat})
	if err == nil {
		return statement, 0, ""
	}
	fault, ok := vterrors.AsSyntaxError(err)
	if !ok {
		return nil, len(tokens), err.Error()
	}
	reason, _, _ = strings.Cut(fault.Message, " at position ")
	// The position counts from 1, and is one past the token that was refused.
	stop, _ = slices.BinarySearch(ends, fault.Position-1)
	return nil, stop, reason
}

// print spells tokens for vitess, and returns where each ends.
func (p *parser) print(tokens []token) (printed string, ends []int) {
	var out strings.Builder
	ends = make([]int, len(tokens))
	for i, t := range tokens {
		if i > 0 && !staysJoined(tokens[i-1], t) {
			out.WriteByte(' ')
		}
		switch {
		case t.is(":"):
			p.failAt(t, "unexpected colon")
		case t.kind == text:
			out.WriteString(QuoteText(t.value))
		case t.kind == quotedName, t.kind == word && !isPlainWord(t.value):
			out.WriteString(QuoteName(t.value))
		default:
			out.WriteString(t.value)
		}
		ends[i] = out.Len()
	}
	return out.String(), ends
}

// staysJoined reports whether vitess needs two tokens to touch as they did: in 'user'@'host' and @`name`.
func staysJoined(a, b token) bool {
	isVariable := func(t token) bool { return t.kind == verbatim && t.value[0] == '@' }
	return a.end == b.start && (isVariable(b) && (a.isName() || a.kind == text) || isVariable(a) && (b.kind == quotedName || b.kind == text))
}

func isPlainWord(s string) bool {
	return isLetter(s[0]) && span(s, func(c byte) bool { return isLetter(c) || isDigit(c) }) == len(s)
}

func refuseLock(lock *ast.Lock) {
	if lock != nil && lock.Type != "" {
		refuse("%s is not supported: lake tables have no row locks", strings.ToUpper(strings.TrimSpace(lock.Type)))
	}
}

func finishTable(table *ast.AliasedTableExpr) {
	refusePartitions(table.Partitions)
	if table.AsOf == nil {
		return
	}
	// Other kinds are the server's own, and must not come from a client.
	kind, ok := table.AsOf.Start.(*ast.SQLVal)
	if !ok || table.AsOf.End == nil || !slices.Contains([]string{AsOfAny, AsOfVersion, AsOfTime}, string(kind.Val)) {
		refuse("this form of time travel is not supported: write FOR VERSION AS OF or FOR TIMESTAMP AS OF after the table's name")
	}
	table.AsOf = finishAsOf(kind, table.AsOf.End)
}

func refusePartitions(partitions ast.Partitions) {
	if len(partitions) > 0 {
		refuse("PARTITION (name) is not supported: Iceberg partitions have no names, and a WHERE on their columns selects them")
	}
}

func finishAsOf(kind, point ast.Expr) *ast.AsOf {
	if name, ok := point.(*ast.ColName); ok && !strings.HasPrefix(name.Name.String(), "@") {
		point = ast.NewStrVal([]byte(name.Name.String()))
	}
	return &ast.AsOf{Time: CallOf("concat", kind, point)}
}

// CallOf returns the call of a function.
func CallOf(name string, arguments ...ast.Expr) *ast.FuncExpr {
	call := &ast.FuncExpr{Name: ast.NewColIdent(name)}
	for _, argument := range arguments {
		call.Exprs = append(call.Exprs, &ast.AliasedExpr{Expr: argument})
	}
	return call
}

// nameColumns gives select items the names that MySQL does, which is mostly their text as written.
func (p *parser) nameColumns(items []*ast.AliasedExpr, tokens []token) {
	spans := p.selectItems(tokens)
	if len(spans) != len(items) {
		return
	}
	slices.SortStableFunc(items, func(a, b *ast.AliasedExpr) int { return cmp.Compare(a.StartParsePos, b.StartParsePos) })
	for i, item := range items {
		inner := item.Expr
		for parentheses, ok := inner.(*ast.ParenExpr); ok; parentheses, ok = inner.(*ast.ParenExpr) {
			inner = parentheses.Expr
		}
		first := spans[i][0]
		item.InputExpression = p.written(spans[i])
		switch inner := inner.(type) {
		case *ast.ColName:
			if name := inner.Name.String(); !strings.HasPrefix(item.InputExpression, "@") && !strings.HasPrefix(name, "@") {
				if item.InputExpression = name; item.Expr == ast.Expr(inner) {
					item.InputExpression = ""
				}
			}
		case *ast.SQLVal:
			if inner.Type == ast.StrVal && first.kind == text && item.InputExpression != "?" {
				item.InputExpression = first.value
			}
		}
	}
}

var (
	selectOptions = append([]string{"ALL", "DISTINCT", "DISTINCTROW", "STRAIGHT_JOIN", "SQL_CACHE", "SQL_NO_CACHE"}, storageHints...)
	selectEnds    = []string{",", "FROM", "INTO", "WHERE", "GROUP BY", "HAVING", "WINDOW", "ORDER BY", "LIMIT", "UNION", "INTERSECT", "EXCEPT", "ON DUPLICATE"}
)

// selectItems returns the tokens of each select item but the stars, in the order of their beginnings.
func (p *parser) selectItems(tokens []token) (spans [][]token) {
	for i, t := range tokens {
		if !t.is("SELECT") || i > 0 && tokens[i-1].is(".") {
			continue
		}
		list := p.over(tokens[i+1:])
		for list.peek().isAny(selectOptions...) {
			list.position++
		}
		list.list(func() {
			if item := list.until(selectEnds...); len(item) > 0 && !item[len(item)-1].is("*") {
				spans = append(spans, item)
			}
		})
	}
	slices.SortStableFunc(spans, func(a, b []token) int { return cmp.Compare(a[0].start, b[0].start) })
	return spans
}

// fragment parses tokens as what follows head, and returns the whole statement.
func (p *parser) fragment(head string, tokens []token, expected string) ast.Statement {
	if len(tokens) == 0 {
		p.fail(expected)
	}
	return p.vitess(append(made(head, tokens[0]), tokens...))
}

// expression reads up to the first of stops.
func (p *parser) expression(stops ...string) ast.Expr {
	at := p.peek()
	query, ok := p.fragment("SELECT * FROM t WHERE", p.until(stops...), "an expression").(*ast.Select)
	if !ok || !isBare(query) {
		p.failAt(at, "expected an expression")
	}
	return query.Where.Expr
}

// tableReference reads a table, or a query in parentheses, with its alias.
func (p *parser) tableReference(stops ...string) ast.TableExpr {
	at := p.peek()
	query, ok := p.fragment("SELECT * FROM", p.until(stops...), "a table").(*ast.Select)
	if !ok || !isBare(query) || query.Where != nil || len(query.From) != 1 {
		p.failAt(at, "expected one table")
	}
	return query.From[0]
}

// isBare reports whether a query has no clause after WHERE.
func isBare(query *ast.Select) bool {
	return query.GroupBy == nil && query.Having == nil && query.Window == nil && query.OrderBy == nil && query.Limit == nil && query.Into == nil
}

// query parses tokens as a SELECT that has no INTO.
func (p *parser) query(tokens []token) ast.SelectStatement {
	if len(tokens) == 0 {
		p.fail("a query")
	}
	query, ok := p.vitess(tokens).(ast.SelectStatement)
	if !ok {
		p.failAt(tokens[0], "expected a query")
	}
	refuseInto(query)
	return query
}

func refuseInto(tree any) {
	syntax.Walk(tree, func(node any) bool {
		if into, ok := node.(*ast.Into); ok {
			refuseOutfile(into)
			sqlerr.Throwf(SyntaxError, "INTO belongs in the outermost SELECT of a statement")
		}
		return true
	})
}

func refuseOutfile(into *ast.Into) {
	if len(into.Variables) == 0 {
		sqlerr.Throwf(1290, "INTO OUTFILE and INTO DUMPFILE are turned off: use lakesql sql --format csv")
	}
}

// standard reads the rest of the statement as vitess does.
func (p *parser) standard() Statement {
	tokens := p.rest()
	if len(tokens) == 0 {
		p.fail("a statement")
	}
	parsed := p.vitess(tokens)
	if query, ok := parsed.(ast.SelectStatement); ok {
		result := newQuery(query)
		result.Settings = p.settings(tokens)
		return result
	}
	refuseInto(parsed)
	if insert, ok := parsed.(*ast.Insert); ok {
		return newInsert(insert)
	}
	verb := strings.ToUpper(p.written(tokens[:min(len(tokens), 2)]))
	return &Standard{AST: parsed, Verb: verb}
}

// newQuery moves a SELECT's INTO out of its tree.
func newQuery(query ast.SelectStatement) *Query {
	result := &Query{Select: query}
	take := func(into **ast.Into) {
		if *into == nil {
			return
		}
		refuseOutfile(*into)
		for _, variable := range (*into).Variables {
			name, ok := strings.CutPrefix(variable.String(), "@")
			if !ok || strings.HasPrefix(name, "@") {
				sqlerr.Throwf(1327, "Undeclared variable: %s", variable.String())
			}
			result.Into = append(result.Into, name)
		}
		*into = nil
	}
	switch query := query.(type) {
	case *ast.Select:
		take(&query.Into)
	case *ast.SetOp:
		take(&query.Into)
	}
	refuseInto(query)
	return result
}
