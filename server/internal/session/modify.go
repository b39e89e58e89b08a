package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/syntax"
	"lakesql/internal/types"
	"lakesql/planner"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/dialect"
)

// joinedTables returns the named tables of a FROM, without those in its subqueries.
func joinedTables(from ...ast.TableExpr) (tables []*ast.AliasedTableExpr) {
	for _, item := range from {
		switch item := item.(type) {
		case *ast.JoinTableExpr:
			tables = append(tables, joinedTables(item.LeftExpr, item.RightExpr)...)
		case *ast.ParenTableExpr:
			tables = append(tables, joinedTables(item.Exprs...)...)
		case *ast.AliasedTableExpr:
			if _, isNamed := item.Expr.(ast.TableName); isNamed {
				tables = append(tables, item)
			}
		}
	}
	return tables
}

func isOneTable(from ast.TableExprs) bool {
	_, isTable := from[0].(*ast.AliasedTableExpr)
	return len(from) == 1 && isTable
}

// findJoined returns the table of a FROM that goes by a name, or for an empty name its only table.
func findJoined(from ast.TableExprs, with *ast.With, name ast.TableName) (*ast.AliasedTableExpr, error) {
	ctes := map[string]bool{}
	noteCTEs(ctes, with)
	for _, table := range joinedTables(from...) {
		own := dialect.NameOf(table.Expr.(ast.TableName))
		sameDatabase := name.DbQualifier.IsEmpty() || own.Database == "" || strings.EqualFold(own.Database, name.DbQualifier.String())
		if !name.IsEmpty() && (!sameDatabase || !strings.EqualFold(cmp.Or(table.As.String(), own.Table), name.Name.String())) {
			continue
		}
		if own.Database == "" && ctes[strings.ToLower(own.Table)] {
			return nil, sqlerr.New(notUpdatable, "'%s' is a common table expression, which cannot be changed", own)
		}
		return table, nil
	}
	if name.IsEmpty() {
		return nil, sqlerr.New(notUpdatable, "only a table of a catalog can be changed")
	}
	return nil, sqlerr.New(unknownTarget, "'%s' is not one of the statement's tables, or is not one that can be changed", dialect.NameOf(name))
}

// scanFilter returns what the WHERE of a query on the target alone means for its files.
func (c *rowChange) scanFilter(query *planner.Query) (predicate lake.Predicate, exact bool) {
	if !isOneTable(c.query.From) || c.query.Limit != nil {
		return nil, false
	}
	return query.ScanFilter()
}

// toRead returns SELECT if any of some clauses names a column, whose values the outcome would then betray.
func toRead(clauses ...any) (needed accounts.Privileges) {
	syntax.Walk(clauses, func(node any) bool {
		switch node.(type) {
		case *ast.ColName, *ast.JoinTableExpr:
			needed = accounts.Select
		}
		return needed == 0
	})
	return needed
}

// deletion is DELETE.
type deletion struct {
	rowChange
	parsed *ast.Delete
}

func (d *deletion) changedTable() (dialect.TableName, error) {
	var name ast.TableName
	switch {
	case len(d.parsed.Partitions) > 0:
		return dialect.TableName{}, unsupported("PARTITION (name) is not supported: Iceberg partitions have no names, and a WHERE on their columns selects them")
	case len(d.parsed.Targets) > 1:
		return dialect.TableName{}, unsupported("a DELETE removes rows from one table, since each table has its own commit")
	case len(d.parsed.Targets) == 1:
		name = d.parsed.Targets[0]
	}
	table, err := findJoined(d.parsed.TableExprs, d.parsed.With, name)
	if err != nil {
		return dialect.TableName{}, err
	}
	return dialect.NameOf(table.Expr.(ast.TableName)), d.markTarget(table)
}

func (d *deletion) privileges() accounts.Privileges { return accounts.Delete | toRead(d.parsed) }

func (d *deletion) bind() (*planner.Query, error) {
	d.kind, d.actions = catalog.Delete, []*action{{verb: deletes}}
	d.query = &ast.Select{With: d.parsed.With, From: d.parsed.TableExprs, Where: d.parsed.Where, OrderBy: d.parsed.OrderBy, Limit: d.parsed.Limit}
	return d.bindQuery()
}

func (d *deletion) stage(query *planner.Query) (*Result, error) {
	predicate, exact := d.scanFilter(query)
	if exact && !d.readsTarget() {
		whole := predicate
		if whole == nil {
			whole = lake.And{}
		}
		if rows, done, err := d.target.DeleteWholeFiles(d.ctx, d.target.branch, whole); done || err != nil {
			return &Result{RowsAffected: rows}, err
		}
	}
	err := d.run(query, predicate)
	return &Result{RowsAffected: d.changed}, err
}

// update is UPDATE.
type update struct {
	rowChange
	parsed *ast.Update
}

func (u *update) changedTable() (dialect.TableName, error) {
	if u.parsed.Ignore != "" {
		return dialect.TableName{}, unsupported("UPDATE IGNORE is not supported: a value that doesn't fit its column is always an error")
	}
	var changed *ast.AliasedTableExpr
	for _, assignment := range u.parsed.Exprs {
		table, err := u.tableOf(assignment.Name)
		if err != nil {
			return dialect.TableName{}, err
		}
		if changed != nil && table != changed {
			return dialect.TableName{}, unsupported("an UPDATE changes one table, since each table has its own commit")
		}
		changed = table
	}
	return dialect.NameOf(changed.Expr.(ast.TableName)), u.markTarget(changed)
}

func (u *update) privileges() accounts.Privileges {
	needed := accounts.Update | toRead(u.parsed.TableExprs, u.parsed.Where, u.parsed.OrderBy)
	for _, assignment := range u.parsed.Exprs {
		needed |= toRead(assignment.Expr)
	}
	return needed
}

// tableOf returns the table that has an assigned column.
func (u *update) tableOf(column *ast.ColName) (*ast.AliasedTableExpr, error) {
	tables := joinedTables(u.parsed.TableExprs...)
	if !column.Qualifier.IsEmpty() || len(tables) < 2 {
		return findJoined(u.parsed.TableExprs, u.parsed.With, column.Qualifier)
	}
	tables = slices.DeleteFunc(tables, func(table *ast.AliasedTableExpr) bool {
		definition, _, err := u.definition(dialect.NameOf(table.Expr.(ast.TableName)))
		return err != nil || columnIndex(definition.Columns, column.Name.String()) < 0
	})
	switch len(tables) {
	case 0:
		return nil, sqlerr.New(unknownColumn, "Unknown column '%s' in 'field list'", column.Name)
	case 1:
		return findJoined(ast.TableExprs{tables[0]}, u.parsed.With, ast.TableName{})
	}
	return nil, sqlerr.New(1052, "Column '%s' in field list is ambiguous", column.Name)
}

func (u *update) bind() (*planner.Query, error) {
	set := &action{verb: updates}
	u.kind, u.actions = catalog.Update, []*action{set}
	u.query = &ast.Select{With: u.parsed.With, From: u.parsed.TableExprs, Where: u.parsed.Where, OrderBy: u.parsed.OrderBy, Limit: u.parsed.Limit}
	for _, assignment := range u.parsed.Exprs {
		if isOneTable(u.parsed.TableExprs) {
			if err := u.seeEarlier(set, assignment); err != nil {
				return nil, err
			}
		}
		if err := u.assign(set, assignment.Name.Name.String(), assignment.Expr); err != nil {
			return nil, err
		}
	}
	return u.bindQuery()
}

// seeEarlier makes an assignment use the values of those before it, as MySQL's
// UPDATE of one table does: SET a = a + 1, b = a gives both the same value.
func (u *update) seeEarlier(set *action, assignment *ast.AssignmentExpr) (err error) {
	assigned := func(name *ast.ColName) (int, bool) {
		column := columnIndex(u.target.columns, name.Name.String())
		_, ok := set.values[column]
		return column, ok && (name.Qualifier.IsEmpty() || strings.EqualFold(name.Qualifier.Name.String(), u.alias.Name.String()))
	}
	syntax.Replace(assignment, func(node ast.Expr) ast.Expr {
		switch node := node.(type) {
		case *ast.Subquery:
			syntax.Walk(node, func(inner any) bool {
				if name, ok := inner.(*ast.ColName); ok {
					if _, ok := assigned(name); ok && !name.Qualifier.IsEmpty() {
						err = unsupported("a subquery in SET uses '%s', which the statement has set before it: put that assignment last", name.Name)
					}
				}
				return true
			})
			return node
		case *ast.ColName:
			if column, ok := assigned(node); ok {
				if isDefault(set.values[column]) || isVolatile(set.values[column]) {
					err = unsupported("SET uses '%s' after giving it a default or random value: use two statements", node.Name)
				}
				return asStored(set.values[column], u.target.columns[column].Type)
			}
		}
		return nil
	})
	return err
}

// asStored converts a value as a column of type t does.
func asStored(value ast.Expr, t types.Type) ast.Expr {
	to := &ast.ConvertType{}
	switch t.Kind {
	case types.Bool, types.Int:
		to.Type = "signed"
		value = &ast.ConvertExpr{Name: "cast", Expr: value, Type: &ast.ConvertType{Type: "decimal", Length: integer(types.MaxWidePrecision).(*ast.SQLVal)}}
	case types.Decimal:
		to.Type, to.Length, to.Scale = "decimal", integer(types.MaxWidePrecision).(*ast.SQLVal), integer(int(t.Scale)).(*ast.SQLVal)
	case types.Datetime, types.Timestamp:
		to.Type, to.Length = "datetime", integer(int(t.Scale)).(*ast.SQLVal)
	case types.Time:
		to.Type, to.Length = "time", integer(int(t.Scale)).(*ast.SQLVal)
	case types.String:
		to.Type = "char"
	case types.Binary:
		to.Type = "binary"
	default:
		to.Type = t.String()
	}
	return &ast.ConvertExpr{Name: "cast", Expr: value, Type: to}
}

// isVolatile reports whether two evaluations of an expression may differ.
func isVolatile(value ast.Expr) (volatile bool) {
	syntax.Walk(value, func(node any) bool {
		if call, ok := node.(*ast.FuncExpr); ok && slices.Contains([]string{"rand", "uuid", "uuid_short", "random_bytes", "sysdate"}, call.Name.Lowered()) {
			volatile = true
		}
		return !volatile
	})
	return volatile
}

func (u *update) stage(query *planner.Query) (*Result, error) {
	predicate, _ := u.scanFilter(query)
	err := u.run(query, predicate)
	result := &Result{RowsAffected: u.changed, Info: fmt.Sprintf("Rows matched: %d  Changed: %d  Warnings: %d", u.matched, u.changed, u.WarningCount())}
	if u.client.FoundRows {
		result.RowsAffected = u.matched
	}
	return result, err
}
