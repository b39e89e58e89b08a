package dialect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
)

const (
	noAutoIncrement = "AUTO_INCREMENT is not supported: Iceberg tables have no counters; supply the values, for instance with UUID() or ROW_NUMBER()"
	noChecks        = "CHECK constraints are not supported: Iceberg tables cannot enforce them"
	noIndexToDrop   = "nothing was dropped: Iceberg tables have no keys or indexes"
)

func notEnforced(what string) string {
	return what + " is not enforced or stored: Iceberg tables have no keys or indexes"
}

func (p *parser) createTable(orReplace bool) Statement {
	create := &CreateTable{OrReplace: orReplace, IfNotExists: p.accept("IF NOT EXISTS"), Defaults: map[int]ast.Expr{}}
	create.Name = p.tableName()
	switch {
	case p.accept("LIKE"):
		create.Like = new(p.tableName())
	case p.accept("( LIKE"):
		create.Like = new(p.tableName())
		p.expect(")")
	case p.peek().is("(") && !p.seesQuery():
		p.tableElements(create)
	}
	for p.tableOption(create) {
		p.accept(",")
	}
	if create.Like == nil && (p.accept("AS") || p.seesQuery()) {
		create.Source = p.query(p.rest())
	}
	if p.atEnd() && create.Like == nil && create.Source == nil && len(create.Definition.Columns) == 0 {
		sqlerr.Throwf(1113, "A table must have at least 1 column")
	}
	return create
}

func (p *parser) seesQuery() bool {
	ahead := 0
	for p.peekAt(ahead).is("(") {
		ahead++
	}
	return p.peekAt(ahead).isAny("SELECT", "WITH")
}

func (p *parser) tableElements(create *CreateTable) {
	var primaryKey []string
	p.parenthesized(func() {
		if keyColumns, isKey := p.key(&create.Warnings); isKey {
			primaryKey = append(primaryKey, keyColumns...)
			return
		}
		column, value := p.column(p.name(), &create.Warnings)
		if value != nil {
			create.Defaults[len(create.Definition.Columns)] = value
		}
		create.Definition.Columns = append(create.Definition.Columns, column)
	})
	for _, name := range primaryKey {
		i := slices.IndexFunc(create.Definition.Columns, func(column catalog.Column) bool { return strings.EqualFold(column.Name, name) })
		if i < 0 {
			sqlerr.Throwf(1072, "Key column '%s' doesn't exist in table", name)
		}
		create.Definition.Columns[i].Required = true
	}
}

// key reads a key, index or constraint if one comes next, and returns the columns of a primary key.
func (p *parser) key(warnings *[]string) (primaryKey []string, isKey bool) {
	kinds := []string{"PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "INDEX", "KEY", "FULLTEXT", "SPATIAL"}
	if p.accept("CONSTRAINT") {
		if !p.peek().isAny(kinds...) {
			p.name()
		}
	} else if !p.peek().isAny(kinds...) || p.seesColumnNamedKey() {
		return nil, false
	}
	kind := strings.ToUpper(p.peek().value)
	if p.expect(kinds...); kind == "CHECK" {
		refuse(noChecks)
	}
	if kind == "PRIMARY" || kind == "FOREIGN" {
		p.expect("KEY")
		kind += " KEY"
	}
	for p.peek().isName() {
		p.position++
	}
	columns := p.keyParts()
	p.until(",")
	*warnings = append(*warnings, notEnforced(fmt.Sprintf("%s (%s)", kind, strings.Join(columns, ", "))))
	if kind == "PRIMARY KEY" {
		return columns, true
	}
	return nil, true
}

// seesColumnNamedKey tells "key string" and "index char(3)", which Spark allows, from "KEY name (a)".
func (p *parser) seesColumnNamedKey() bool {
	if !p.peek().isAny("KEY", "INDEX") || p.peekAt(1).kind != word || p.peekAt(1).is("USING") || p.peekAt(2).is("USING") {
		return false
	}
	return !p.peekAt(2).is("(") || p.peekAt(3).kind == number
}

func (p *parser) keyParts() (columns []string) {
	p.parenthesized(func() {
		if !p.peek().is("(") {
			columns = append(columns, p.name())
		}
		p.until(",")
	})
	return columns
}

// column reads a column's type and attributes, and returns its DEFAULT apart.
func (p *parser) column(name string, warnings *[]string) (column catalog.Column, defaultValue ast.Expr) {
	column.Column = p.columnType(name, warnings)
	for {
		switch {
		case p.accept("NOT NULL"):
			column.Required = true
		case p.accept("NULL"), p.characterOption(warnings):
		case p.accept("DEFAULT"):
			defaultValue = p.constant()
		case p.accept("COMMENT"):
			column.Comment = p.text()
		case p.accept("PRIMARY KEY", "KEY"):
			column.Required = true
			*warnings = append(*warnings, notEnforced("PRIMARY KEY ("+name+")"))
		case p.accept("UNIQUE KEY", "UNIQUE"):
			*warnings = append(*warnings, notEnforced("UNIQUE ("+name+")"))
		case p.accept("REFERENCES"):
			if p.tableName(); p.peek().is("(") {
				p.keyParts()
			}
			for p.accept("ON DELETE", "ON UPDATE") {
				p.expect("RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT", "NO ACTION")
			}
			*warnings = append(*warnings, notEnforced("FOREIGN KEY ("+name+")"))
		case p.peek().is("AUTO_INCREMENT"):
			refuse(noAutoIncrement)
		case p.peek().isAny("CHECK", "CONSTRAINT"):
			refuse(noChecks)
		case p.peek().isAny("GENERATED", "AS"), p.sees("ON UPDATE") > 0:
			refuse("column %s: generated columns and ON UPDATE are not supported", QuoteName(name))
		default:
			return column, defaultValue
		}
	}
}

// constant reads the value of a DEFAULT.
func (p *parser) constant() ast.Expr {
	start, parentheses := p.position, 0
	for p.accept("(") {
		parentheses++
	}
	p.accept("-", "+")
	if p.peek().kind == word && p.peekAt(1).kind == text {
		p.position++ // DATE '...', or a character set
	}
	t := p.next()
	isConstant := t.kind == text || t.kind == number || t.kind == verbatim && t.value[0] != '@' || t.isAny("NULL", "TRUE", "FALSE")
	for ; isConstant && parentheses > 0; parentheses-- {
		isConstant = p.accept(")")
	}
	if !isConstant {
		refuse("a DEFAULT must be a literal: Iceberg stores a value, not an expression")
	}
	return p.over(p.tokens[start:p.position]).expression()
}

func (p *parser) tableOption(create *CreateTable) bool {
	definition := &create.Definition
	switch {
	case p.accept("PARTITIONED BY"):
		p.parenthesized(func() { definition.Partitions = append(definition.Partitions, p.partitionField()) })
	case p.accept("SORTED BY", "ORDERED BY", "WRITE ORDERED BY"):
		definition.SortOrder = p.sortOrder()
	case p.accept("TBLPROPERTIES"):
		definition.Properties = p.properties(definition.Properties)
	case p.accept("COMMENT =", "COMMENT"):
		definition.Comment = p.text()
	case p.accept("LOCATION"):
		definition.Location = p.text()
	case p.accept("USING"):
		if format := p.name(); !strings.EqualFold(format, "iceberg") {
			refuse("USING %s is not supported: new tables are Iceberg tables", format)
		}
	case p.accept("ENGINE =", "ENGINE"):
		if engine := p.nameOrText(); !strings.EqualFold(engine, "iceberg") {
			create.Warnings = append(create.Warnings, fmt.Sprintf("ENGINE=%s is not used: the table is an Iceberg table", engine))
		}
	case p.accept("ROW_FORMAT =", "ROW_FORMAT"):
		create.Warnings = append(create.Warnings, fmt.Sprintf("ROW_FORMAT=%s is not used: the table's files are Parquet", p.name()))
	case p.sees("PARTITION BY") > 0:
		refuse("PARTITION BY is not supported: write PARTITIONED BY (day(ts), bucket(16, id), region)")
	case p.peek().is("AUTO_INCREMENT"):
		refuse(noAutoIncrement)
	default:
		return p.characterOption(&create.Warnings)
	}
	return true
}

func (p *parser) properties(into map[string]string) map[string]string {
	if into == nil {
		into = map[string]string{}
	}
	p.parenthesized(func() {
		key := p.propertyKey()
		p.accept("=")
		if value := p.peek(); value.kind == number || value.isAny("TRUE", "FALSE") {
			into[key] = strings.ToLower(p.next().value)
		} else {
			into[key] = p.text()
		}
	})
	return into
}

func (p *parser) propertyKey() string {
	if p.peek().kind == text {
		return p.text()
	}
	return p.dottedName()
}

var transformKinds = map[string]lake.TransformKind{
	"identity": lake.Identity, "bucket": lake.Bucket, "truncate": lake.Truncate, "void": lake.Void,
	"year": lake.Year, "years": lake.Year, "month": lake.Month, "months": lake.Month,
	"day": lake.Day, "days": lake.Day, "date": lake.Day, "hour": lake.Hour, "hours": lake.Hour, "date_hour": lake.Hour,
}

// transform reads a column, or a transform of one. A transform's number may come first or last.
func (p *parser) transform() (column string, transform lake.Transform) {
	if !p.peekAt(1).is("(") {
		return p.dottedName(), transform
	}
	kind, ok := transformKinds[strings.ToLower(p.peek().value)]
	if !ok {
		p.fail("a column, or year, month, day, hour, bucket or truncate of one")
	}
	p.position += 2
	transform.Kind = kind
	switch {
	case kind != lake.Bucket && kind != lake.Truncate:
		column = p.dottedName()
	case p.peek().isName():
		column = p.dottedName()
		p.expect(",")
		transform.Parameter = p.count(1, math.MaxInt32)
	default:
		transform.Parameter = p.count(1, math.MaxInt32)
		p.expect(",")
		column = p.dottedName()
	}
	p.expect(")")
	return column, transform
}

func (p *parser) partitionField() (field catalog.PartitionField) {
	field.Column, field.Transform = p.transform()
	if p.accept("AS") {
		field.Name = p.name()
	}
	return field
}

func (p *parser) sortOrder() (fields []catalog.SortField) {
	parenthesized := p.accept("(")
	p.list(func() {
		var field catalog.SortField
		field.Column, field.Transform = p.transform()
		field.Descending = !p.accept("ASC") && p.accept("DESC")
		field.NullsFirst = p.accept("NULLS FIRST") || !p.accept("NULLS LAST") && !field.Descending
		fields = append(fields, field)
	})
	if parenthesized {
		p.expect(")")
	}
	return fields
}
