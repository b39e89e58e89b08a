package dialect

import (
	"slices"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"
)

// NoKeys explains why a statement that needs a unique key is refused.
const NoKeys = "Iceberg tables have no enforced keys; use MERGE INTO"

func (p *parser) insert() Statement {
	if p.accept("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED"); p.peek().is("IGNORE") {
		refuse("INSERT IGNORE is not supported: %s", NoKeys)
	}
	overwrite := p.accept("OVERWRITE")
	p.accept("INTO")
	p.accept("TABLE")
	name := p.tableName()
	var partition []Assignment
	if p.accept("PARTITION") {
		p.parenthesized(func() {
			column := p.name()
			if !p.accept("=") {
				refuse("PARTITION (%s) needs a value, as in PARTITION (%[1]s = 'x'); leave the clause out to take it from the rows", column)
			}
			partition = append(partition, Assignment{Column: column, Value: p.expression(",")})
		})
	}
	parsed := p.fragment("INSERT INTO t", p.rest(), "VALUES or a query")
	refuseInto(parsed)
	insert := newInsert(parsed.(*ast.Insert))
	insert.Table, insert.Overwrite, insert.Partition = name, overwrite, partition
	return insert
}

func newInsert(parsed *ast.Insert) *Insert {
	switch {
	case parsed.Action != ast.InsertStr:
		refuse("REPLACE is not supported: %s", NoKeys)
	case parsed.Ignore != "":
		refuse("INSERT IGNORE is not supported: %s", NoKeys)
	case len(parsed.OnDup) > 0:
		refuse("ON DUPLICATE KEY UPDATE is not supported: %s", NoKeys)
	case len(parsed.Returning) > 0:
		refuse("RETURNING is not supported")
	}
	refusePartitions(parsed.Partitions)
	insert := &Insert{Table: NameOf(parsed.Table)}
	for _, column := range parsed.Columns {
		insert.Columns = append(insert.Columns, column.String())
	}
	switch rows := parsed.Rows.(type) {
	case *ast.AliasedValues:
		insert.Values = rows.Values
	case ast.AliasedValues:
		insert.Values = rows.Values
	case ast.Values:
		insert.Values = rows
	case ast.SelectStatement:
		insert.Source = rows
	default:
		refuse("this form of INSERT is not supported")
	}
	if parsed.With != nil {
		refuse("WITH belongs after the table's name: INSERT INTO t WITH ... SELECT ...")
	}
	return insert
}

// delete takes the alias out of DELETE FROM t AS alias, which vitess lacks, and puts it into the tree.
func (p *parser) delete() Statement {
	start, alias := p.position-1, ""
	if p.accept("FROM") && p.peek().isName() {
		p.tableName()
		if end := p.position; p.accept("AS") || p.peek().mayBeName() || p.peek().kind == quotedName {
			alias = p.name()
			p.tokens = slices.Concat(p.tokens[:end], p.rest())
		}
	}
	p.position = start
	parsed := p.standard().(*Standard)
	if alias != "" {
		deletion := parsed.AST.(*ast.Delete)
		table, ok := deletion.TableExprs[0].(*ast.AliasedTableExpr)
		if !ok || len(deletion.Targets) > 0 {
			p.failAt(p.tokens[start], "expected aliases only after USING")
		}
		table.As = ast.NewTableIdent(alias)
	}
	return parsed
}

func (p *parser) merge() Statement {
	p.expect("INTO")
	at := p.peek()
	target, ok := p.tableReference("USING").(*ast.AliasedTableExpr)
	if !ok {
		p.failAt(at, "expected a table")
	}
	merge := &Merge{Target: target}
	p.expect("USING")
	merge.Source = p.tableReference("ON")
	p.expect("ON")
	merge.On = p.expression("WHEN")
	for more := true; more; more = !p.atEnd() {
		p.expect("WHEN")
		merge.Clauses = append(merge.Clauses, p.mergeClause())
	}
	return merge
}

func (p *parser) mergeClause() (clause MergeClause) {
	switch {
	case p.accept("NOT MATCHED BY SOURCE"):
		clause.Match = OnlyInTarget
	case p.accept("NOT MATCHED BY TARGET", "NOT MATCHED"):
		clause.Match = OnlyInSource
	default:
		p.expect("MATCHED")
	}
	if p.accept("AND") {
		clause.Condition = p.expression("THEN")
	}
	p.expect("THEN")
	if clause.Match == OnlyInSource {
		p.expect("INSERT")
		if clause.Star = p.accept("*"); !clause.Star {
			clause.Assignments = p.mergeValues()
		}
		return clause
	}
	if clause.Delete = p.accept("DELETE"); clause.Delete {
		return clause
	}
	p.expect("UPDATE SET", "DELETE")
	if clause.Star = clause.Match == Matched && p.accept("*"); !clause.Star {
		p.list(func() {
			column := p.dottedName()
			p.expect("=")
			clause.Assignments = append(clause.Assignments, Assignment{Column: column, Value: p.expression(",", "WHEN")})
		})
	}
	return clause
}

func (p *parser) mergeValues() (assignments []Assignment) {
	var columns []string
	if p.peek().is("(") {
		p.parenthesized(func() { columns = append(columns, p.dottedName()) })
	}
	p.expect("VALUES")
	at := p.peek()
	p.parenthesized(func() { assignments = append(assignments, Assignment{Value: p.expression(",")}) })
	if columns != nil && len(columns) != len(assignments) {
		p.failAt(at, "expected one value for each column")
	}
	for i, column := range columns {
		assignments[i].Column = column
	}
	return assignments
}

func (p *parser) truncate() Statement {
	p.accept("TABLE")
	return &Truncate{Table: p.tableName()}
}
