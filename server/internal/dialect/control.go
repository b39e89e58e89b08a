package dialect

import (
	"math"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"
)

// explain reads EXPLAIN of a statement, or DESCRIBE of a table: the verbs are synonyms.
func (p *parser) explain() Statement {
	explain := &Explain{Analyze: p.accept("ANALYZE")}
	if p.accept("FORMAT =") && !p.accept("TREE") {
		refuse("EXPLAIN has one format, TREE")
	}
	if p.peek().is("PLAN") && p.peekAt(1).isAny("SELECT", "WITH", "(") {
		p.position++
	}
	if p.peek().isAny("SELECT", "WITH", "(", "VALUES", "INSERT", "UPDATE", "DELETE", "MERGE") && p.position+1 < len(p.tokens) {
		explain.Statement = p.statement()
		return explain
	}
	if p.position > 1 {
		p.fail("a query")
	}
	p.accept("TABLE")
	at, name := p.peek(), p.tableName()
	tokens := made("SHOW COLUMNS FROM", at)
	if name.Database != "" {
		tokens = append(append(tokens, token{kind: quotedName, value: name.Database, start: at.start}), made(".", at)...)
	}
	tokens = append(tokens, token{kind: quotedName, value: name.Table, start: at.start})
	if pattern := p.peek(); pattern.isName() || pattern.kind == text {
		tokens = append(append(tokens, made("LIKE", at)...), token{kind: text, value: p.next().value, start: at.start})
	}
	return &Standard{AST: p.vitess(tokens), Verb: "DESCRIBE"}
}

// showDatabases returns a query, since vitess takes no WHERE here.
func (p *parser) showDatabases() Statement {
	const listing = "SELECT * FROM (SELECT schema_name AS `Database` FROM information_schema.schemata) AS listing"
	result := (&parser{source: listing}).query(tokenize(listing, Mode{})).(*ast.Select)
	name := ast.NewColName("Database")
	result.OrderBy = ast.OrderBy{{Expr: name, Direction: ast.AscScr}}
	if p.accept("LIKE") {
		result.Where = ast.NewWhere(ast.WhereStr, &ast.ComparisonExpr{Operator: ast.LikeStr, Left: name, Right: ast.NewStrVal([]byte(p.text()))})
	} else if p.accept("WHERE") {
		result.Where = ast.NewWhere(ast.WhereStr, p.expression())
	}
	return &Query{Select: result}
}

func (p *parser) showWarnings(onlyErrors bool) Statement {
	show := &ShowWarnings{OnlyErrors: onlyErrors, Limit: math.MaxInt32}
	if p.accept("LIMIT") {
		if show.Limit = p.count(0, math.MaxInt32); p.accept(",") {
			show.Offset, show.Limit = show.Limit, p.count(0, math.MaxInt32)
		}
	}
	return show
}

func (p *parser) showWarningCount() Statement {
	p.expect("WARNINGS", "ERRORS")
	return &ShowWarnings{OnlyErrors: p.peekAt(-1).is("ERRORS"), Count: true}
}

func (p *parser) startTransaction() Statement {
	begin := &Begin{}
	if p.atEnd() {
		return begin
	}
	p.list(func() {
		switch {
		case p.accept("READ ONLY"):
			begin.ReadOnly = true
		case p.accept("WITH CONSISTENT SNAPSHOT"):
			refuse("WITH CONSISTENT SNAPSHOT is not supported: each statement reads the latest snapshot of a table")
		default:
			p.expect("READ WRITE")
		}
	})
	return begin
}

func (p *parser) setTransaction() Statement {
	set := &SetTransaction{}
	p.list(func() {
		switch {
		case p.accept("READ ONLY"):
			set.ReadOnly = true
		case p.accept("ISOLATION LEVEL REPEATABLE READ", "ISOLATION LEVEL SERIALIZABLE"):
			set.IsRepeatable = true
		default:
			p.expect("READ WRITE", "ISOLATION LEVEL READ COMMITTED", "ISOLATION LEVEL READ UNCOMMITTED")
		}
	})
	return set
}

func (p *parser) endTransaction(commit bool) Statement {
	p.accept("WORK")
	if p.peek().is("TO") {
		refuse("savepoints are not supported")
	}
	p.accept("AND NO CHAIN")
	end := &End{Commit: commit, Chain: p.accept("AND CHAIN")}
	if p.accept("NO RELEASE"); p.peek().is("RELEASE") {
		refuse("RELEASE is not supported: end the transaction, then disconnect")
	}
	return end
}

// call reads CALL [catalog.][system.]name([argument =>] value, ...).
func (p *parser) call() Statement {
	call := &Call{Procedure: p.nameParts()}
	if p.atEnd() || p.accept("( )") {
		return call
	}
	p.parenthesized(func() { call.Arguments = append(call.Arguments, p.argument()) })
	return call
}

func (p *parser) argument() (argument Argument) {
	if p.peekAt(1).is("=>") {
		argument.Name = p.name()
		p.position++
	}
	value := func() { argument.Values = append(argument.Values, p.expression(",")) }
	if !p.peek().isAny("MAP", "ARRAY") || !p.peekAt(1).is("(") {
		value()
	} else if argument.Constructor = strings.ToLower(p.next().value); !p.accept("( )") {
		p.parenthesized(value)
	}
	return argument
}

// settings reads the hints SET_VAR(name = value) and MAX_EXECUTION_TIME(milliseconds). No other hint changes a result.
func (p *parser) settings(tokens []token) map[string]any {
	settings := map[string]any{}
	for i, t := range tokens[:len(tokens)-1] {
		if !t.is("SELECT") {
			continue
		}
		comment, isHint := strings.CutPrefix(strings.TrimSpace(p.source[t.end:tokens[i+1].start]), "/*+")
		if !isHint {
			continue
		}
		for hints := (&parser{source: comment, tokens: tokenize(comment, Mode{})}); !hints.atEnd(); hints.position++ {
			if hints.accept("MAX_EXECUTION_TIME (") {
				settings["max_execution_time"] = hints.integer()
			} else if hints.accept("SET_VAR (") {
				name := strings.ToLower(hints.name())
				if hints.expect("="); hints.peek().kind == number {
					settings[name] = hints.integer()
				} else {
					settings[name] = hints.nameOrText()
				}
			}
		}
	}
	return settings
}
