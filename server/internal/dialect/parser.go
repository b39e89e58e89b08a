// Package dialect parses lakesql's SQL: MySQL's, with what Spark adds for Iceberg.
//
// Text becomes tokens once, by MySQL's rules, and all later work is on tokens.
// A statement takes one of two ways:
//
//   - One that vitess lacks, or parses with clauses dropped, has a function in
//     statementParsers. That consumes every token or fails.
//   - Any other, and each query or expression inside the first kind, passes
//     through the rewrites, which respell what vitess lacks, and goes to vitess.
//
// To extend the dialect, add an entry to one of those two lists. Vitess sees
// only text that was printed from tokens, so the two lexers can't disagree on
// where a string or a comment ends.
package dialect

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
)

// The MySQL numbers of the errors raised here.
const (
	SyntaxError sqlerr.Code = 1064
	emptyQuery  sqlerr.Code = 1065
	tooLong     sqlerr.Code = 3170
	tooDeep     sqlerr.Code = 1436
)

// statementParsers are tried in order. The leading keywords are consumed before the call.
var statementParsers []statementParser

type statementParser struct {
	keywords string
	parse    func(*parser) Statement
}

func init() {
	statementParsers = []statementParser{
		{"EXPLAIN", (*parser).explain},
		{"DESCRIBE", (*parser).explain},
		{"DESC", (*parser).explain},
		{"CREATE USER", func(p *parser) Statement { return p.defineUsers(true) }},
		{"ALTER USER", func(p *parser) Statement { return p.defineUsers(false) }},
		{"CREATE ROLE", (*parser).createRoles},
		{"DROP USER", (*parser).dropAccounts},
		{"DROP ROLE", (*parser).dropAccounts},
		{"RENAME USER", (*parser).renameAccounts},
		{"GRANT", func(p *parser) Statement { return p.grant(false) }},
		{"REVOKE", func(p *parser) Statement { return p.grant(true) }},
		{"SET PASSWORD", (*parser).setPassword},
		{"SET ROLE", (*parser).setRole},
		{"SET DEFAULT ROLE", (*parser).setDefaultRole},
		{"SHOW GRANTS", (*parser).showGrants},
		{"FLUSH PRIVILEGES", func(*parser) Statement { return &FlushPrivileges{} }},
		{"CREATE", (*parser).create},
		{"DROP", (*parser).drop},
		{"ALTER", (*parser).alter},
		{"RENAME TABLE", (*parser).renameTables},
		{"TRUNCATE", (*parser).truncate},
		{"INSERT", (*parser).insert},
		{"DELETE", (*parser).delete},
		{"MERGE", (*parser).merge},
		{"CALL", (*parser).call},
		{"SHOW CREATE TABLE", func(p *parser) Statement { return &ShowCreate{Name: p.tableName()} }},
		{"SHOW CREATE VIEW", func(p *parser) Statement { return &ShowCreate{Name: p.tableName(), View: true} }},
		{"SHOW TBLPROPERTIES", func(p *parser) Statement { return &ShowProperties{Table: p.tableName()} }},
		{"SHOW DATABASES", (*parser).showDatabases},
		{"SHOW SCHEMAS", (*parser).showDatabases},
		{"SHOW WARNINGS", func(p *parser) Statement { return p.showWarnings(false) }},
		{"SHOW ERRORS", func(p *parser) Statement { return p.showWarnings(true) }},
		{"SHOW COUNT ( * )", (*parser).showWarningCount},
		{"ANALYZE TABLE", refusal("ANALYZE TABLE is spelled CALL compute_table_stats('db.t')")},
		{"OPTIMIZE", refusal("OPTIMIZE TABLE is spelled CALL rewrite_data_files('db.t')")},
		{"CHECK TABLE", refusal("CHECK TABLE is spelled CALL table_health('db.t')")},
		{"USE", func(p *parser) Statement { return &Use{Database: p.dottedName()} }},
		{"BEGIN", func(p *parser) Statement { p.accept("WORK"); return &Begin{} }},
		{"START TRANSACTION", (*parser).startTransaction},
		{"SET TRANSACTION", (*parser).setTransaction},
		{"COMMIT", func(p *parser) Statement { return p.endTransaction(true) }},
		{"ROLLBACK", func(p *parser) Statement { return p.endTransaction(false) }},
	}
}

func refusal(message string) func(*parser) Statement {
	return func(*parser) Statement {
		refuse("%s", message)
		return nil
	}
}

// Parse reads one statement. Each ? in it stands for the next of parameters.
func Parse(source string, mode Mode, parameters []types.Value) (statement Statement, err error) {
	defer sqlerr.Catch(&err)
	p := &parser{source: source, mode: mode, tokens: tokenize(source, mode)}
	for len(p.tokens) > 0 && p.tokens[len(p.tokens)-1].is(";") {
		p.tokens = p.tokens[:len(p.tokens)-1]
	}
	if len(p.tokens) == 0 {
		return nil, sqlerr.New(emptyQuery, "Query was empty")
	}
	p.checkTokens()
	p.bind(parameters)
	statement = p.statement()
	if !p.atEnd() {
		p.fail("the end of the statement")
	}
	return statement, nil
}

// Placeholders returns a stand-in for each ? of a statement, with which it parses.
func Placeholders(source string, mode Mode) []types.Value {
	var values []types.Value
	tokens := tokenize(source, mode)
	for i, t := range tokens {
		if t.kind != placeholder {
			continue
		}
		value := types.NullValue(types.NullType)
		if i > 0 && tokens[i-1].isAny("LIMIT", "OFFSET") || i > 2 && tokens[i-3].is("LIMIT") ||
			i+1 < len(tokens) && tokens[i+1].isAny("PRECEDING", "FOLLOWING") {
			value = types.IntValue(types.Int64Type, 0)
		}
		values = append(values, value)
	}
	return values
}

// parser is a cursor over the tokens of one statement. Its methods throw.
type parser struct {
	source   string
	mode     Mode
	tokens   []token
	position int
	// nesting counts the open levels of a nested column type.
	nesting int
	// hasParameters is set once a ? was replaced, after which source no longer tells all.
	hasParameters bool
}

func (p *parser) statement() Statement {
	for _, candidate := range statementParsers {
		if p.accept(candidate.keywords) {
			return candidate.parse(p)
		}
	}
	return p.standard()
}

// Limits that keep recursion over a syntax tree far from the end of the stack, which would end the process.
const (
	maxParentheses = 1000
	maxChainTokens = 100_000
	maxCombiners   = 10_000
)

func (p *parser) checkTokens() {
	// chain counts the tokens since the last comma of each open level, which bounds an expression's depth.
	chain, combiners, levels := 0, 0, []int{0}
	for _, t := range p.tokens {
		chain++
		switch {
		case t.kind == unclosed:
			p.failAt(t, "the quote or comment has no end")
		case t.is(";"):
			p.failAt(t, "expected one statement")
		case t.is("("):
			levels = append(levels, chain)
		case t.is(")") && len(levels) > 1:
			chain, levels = levels[len(levels)-1], levels[:len(levels)-1]
		case t.is(","):
			chain = levels[len(levels)-1]
		case t.isAny("UNION", "INTERSECT", "EXCEPT", "JOIN"):
			combiners++
		}
		if len(levels) > maxParentheses || chain > maxChainTokens || combiners > maxCombiners {
			sqlerr.Throwf(tooDeep, "the statement nests too deeply: the limits are %d parentheses, %d tokens in one expression, and %d joins and set operations",
				maxParentheses, maxChainTokens, maxCombiners)
		}
	}
}

// bind replaces each placeholder with a literal token.
func (p *parser) bind(parameters []types.Value) {
	used := 0
	for i, t := range p.tokens {
		if t.kind != placeholder {
			continue
		}
		if used == len(parameters) {
			p.failAt(t, "no value was given for this ?")
		}
		p.tokens[i].kind, p.tokens[i].value = literalToken(parameters[used])
		p.hasParameters = true
		used++
	}
	if used != len(parameters) {
		sqlerr.Throwf(sqlerr.WrongArguments, "the statement has %d placeholders, and %d values were given", used, len(parameters))
	}
}

func literalToken(value types.Value) (tokenKind, string) {
	const hexDigits = "0123456789abcdef"
	switch {
	case value.Null:
		return word, "NULL"
	case value.Type.IsFloat():
		if math.IsNaN(value.F) || math.IsInf(value.F, 0) {
			sqlerr.Throwf(sqlerr.WrongArguments, "a parameter is %v, which SQL cannot state", value.F)
		}
		return number, strconv.FormatFloat(value.F, 'e', -1, 64)
	case value.Type.IsExact():
		return number, value.String()
	case value.Type.Kind == types.Binary, value.Type.IsText() && !utf8.ValidString(value.S):
		hex := []byte("_binary x'")
		for _, c := range []byte(value.S) {
			hex = append(hex, hexDigits[c>>4], hexDigits[c&15])
		}
		return verbatim, string(append(hex, '\''))
	}
	return text, value.String()
}

func (p *parser) atEnd() bool { return p.position >= len(p.tokens) }

func (p *parser) peek() token { return p.peekAt(0) }

// peekAt looks ahead, or with a negative offset behind.
func (p *parser) peekAt(offset int) token {
	if i := p.position + offset; i >= 0 && i < len(p.tokens) {
		return p.tokens[i]
	}
	end := len(p.source)
	if len(p.tokens) > 0 {
		last := p.tokens[len(p.tokens)-1]
		end = max(last.start, last.end)
	}
	return token{start: end, end: end}
}

func (p *parser) next() token {
	p.position++
	return p.peekAt(-1)
}

// sees returns how many tokens spell phrase, whose words have spaces between them, or 0.
func (p *parser) sees(phrase string) (length int) {
	for spelling := range strings.SplitSeq(phrase, " ") {
		if !p.peekAt(length).is(spelling) {
			return 0
		}
		length++
	}
	return length
}

// accept consumes the first of phrases that comes next.
func (p *parser) accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if length := p.sees(phrase); length > 0 {
			p.position += length
			return true
		}
	}
	return false
}

func (p *parser) expect(phrases ...string) {
	if !p.accept(phrases...) {
		p.fail(strings.Join(phrases, " or "))
	}
}

func (p *parser) fail(expected string) { p.failAt(p.peek(), "expected "+expected) }

func (p *parser) failAt(t token, reason string) {
	const shownBytes = 60
	shown := WithoutSecrets(p.source)
	near := Hidden
	if t.start < len(shown)-len(Hidden) || shown == p.source {
		near = strings.TrimSpace(shown[t.start:])
	}
	place := "near '" + strings.ToValidUTF8(near[:min(len(near), shownBytes)], "") + "'"
	if near == "" {
		place = "at its end"
	}
	sqlerr.Throwf(SyntaxError, "You have an error in your SQL syntax %s, line %d: %s", place, 1+strings.Count(p.source[:t.start], "\n"), reason)
}

func refuse(format string, args ...any) { sqlerr.Throwf(sqlerr.NotSupported, format, args...) }

func (p *parser) name() string {
	if !p.peek().isName() || p.peek().value == "" {
		p.fail("a name")
	}
	return p.next().value
}

func (p *parser) nameParts() []string {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	return parts
}

func (p *parser) dottedName() string { return strings.Join(p.nameParts(), ".") }

func (p *parser) tableName() TableName {
	parts := p.nameParts()
	last := len(parts) - 1
	return TableName{Database: strings.Join(parts[:last], "."), Table: parts[last]}
}

func (p *parser) text() string {
	if p.peek().kind != text {
		p.fail("a string")
	}
	return p.next().value
}

func (p *parser) integer() int64 {
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	n, err := strconv.ParseInt(sign+p.peek().value, 10, 64)
	if err != nil || p.peek().kind != number {
		p.fail("a whole number")
	}
	p.position++
	return n
}

// count reads a whole number from least to most.
func (p *parser) count(least, most int) int {
	at := p.peek()
	n := p.integer()
	if n < int64(least) || n > int64(most) {
		p.failAt(at, "expected a number from "+strconv.Itoa(least)+" to "+strconv.Itoa(most))
	}
	return int(n)
}

// list calls item for each element of a list with commas.
func (p *parser) list(item func()) {
	for more := true; more; more = p.accept(",") {
		item()
	}
}

// parenthesized is list between parentheses.
func (p *parser) parenthesized(item func()) {
	p.expect("(")
	p.list(item)
	p.expect(")")
}

func (p *parser) names() (names []string) {
	p.parenthesized(func() { names = append(names, p.name()) })
	return names
}

// until consumes tokens up to the first of stops that lies outside parentheses
// and CASE, or up to a parenthesis that closes an outer level.
func (p *parser) until(stops ...string) []token {
	start, parentheses, cases := p.position, 0, 0
	for ; !p.atEnd(); p.position++ {
		t := p.peek()
		if parentheses == 0 && (t.is(")") || cases == 0 && !p.peekAt(-1).is(".") && p.seesAny(stops)) {
			break
		}
		switch {
		case t.is("("):
			parentheses++
		case t.is(")"):
			parentheses--
		case parentheses > 0 || p.peekAt(-1).is("."):
		case t.is("CASE"):
			cases++
		case t.is("END") && cases > 0:
			cases--
		}
	}
	return p.tokens[start:p.position:p.position]
}

func (p *parser) seesAny(phrases []string) bool {
	for _, phrase := range phrases {
		if p.sees(phrase) > 0 {
			return true
		}
	}
	return false
}

func (p *parser) rest() []token {
	rest := p.tokens[min(p.position, len(p.tokens)):]
	p.position = len(p.tokens)
	return rest
}

// over returns a cursor over some of the statement's tokens.
func (p *parser) over(tokens []token) *parser {
	return &parser{source: p.source, mode: p.mode, tokens: tokens}
}

// written returns tokens, of which there is at least one, as the user wrote them.
func (p *parser) written(tokens []token) string {
	return p.source[tokens[0].start:max(tokens[0].start, tokens[len(tokens)-1].end)]
}

// ParseTableName reads a table's name, such as db.t or `my db`.t.
func ParseTableName(source string) (name TableName, err error) {
	defer sqlerr.Catch(&err)
	p := &parser{source: source, tokens: tokenize(source, Mode{})}
	if name = p.tableName(); !p.atEnd() {
		p.fail("a table's name, with backquotes around a part that holds other characters than letters, digits and _")
	}
	return name, nil
}

// ParseExpression reads one expression, such as the condition that a procedure takes as a string.
func ParseExpression(source string, mode Mode) (expression ast.Expr, err error) {
	defer sqlerr.Catch(&err)
	p := &parser{source: source, mode: mode, tokens: tokenize(source, mode)}
	p.checkTokens()
	p.bind(nil)
	if expression = p.expression(); !p.atEnd() {
		p.fail("the end of the expression")
	}
	refuseInto(expression)
	return expression, nil
}
