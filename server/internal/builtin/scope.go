package builtin

import (
	"cmp"
	"slices"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/syntax"
)

// scope is the part of a listing that a statement can use, so that other tables
// aren't opened. It may take in too much: the statement still filters the rows.
type scope struct {
	// database, unless empty, is the only one.
	database string
	// table, unless empty, is the only one. It needn't be in any listing, as t$files isn't.
	table string
	// condition is what the WHERE says of names alone, under the listing's alias.
	condition ast.Expr
	alias     string
	// needsDetails is set where the statement may show what only an opened table tells.
	needsDetails bool
}

func (s scope) covers(database string) bool {
	return s.database == "" || strings.EqualFold(s.database, database)
}

// Scopes holds a statement's scopes, by the names of the listings.
type Scopes map[string]scope

const databaseColumn, tableColumn = "table_schema", "table_name"

var detailColumns = []string{"engine", "table_comment", "table_rows", "data_length", "avg_row_length", "update_time"}

// ScopesOf narrows each listing that a statement names just once.
func ScopesOf(statement ast.Statement) Scopes {
	found, mentions, needsDetails := Scopes{}, map[string]int{}, false
	syntax.Walk(statement, func(node any) bool {
		switch node := node.(type) {
		case *ast.AliasedTableExpr:
			mentions[listingOf(node)]++
		case *ast.ColName:
			needsDetails = needsDetails || slices.Contains(detailColumns, node.Name.Lowered())
		case *ast.Select:
			for _, item := range node.SelectExprs {
				_, isStar := item.(*ast.StarExpr)
				needsDetails = needsDetails || isStar
			}
			for _, table := range preservedTables(node.From...) {
				found[listingOf(table)] = scopeIn(node, table)
			}
		}
		return true
	})
	for listing, count := range mentions {
		own := found[listing]
		if count > 1 {
			own = scope{}
		}
		own.needsDetails = needsDetails
		found[listing] = own
	}
	return found
}

func listingOf(table *ast.AliasedTableExpr) string {
	name, _ := table.Expr.(ast.TableName)
	return strings.ToLower(name.Name.String())
}

// preservedTables returns the tables of a FROM whose columns no outer join fills with NULL.
func preservedTables(from ...ast.TableExpr) (tables []*ast.AliasedTableExpr) {
	for _, item := range from {
		switch item := item.(type) {
		case *ast.AliasedTableExpr:
			tables = append(tables, item)
		case *ast.JoinTableExpr:
			switch item.Join {
			case ast.JoinStr:
				tables = append(tables, preservedTables(item.LeftExpr, item.RightExpr)...)
			case ast.LeftJoinStr:
				tables = append(tables, preservedTables(item.LeftExpr)...)
			}
		}
	}
	return tables
}

func scopeIn(query *ast.Select, table *ast.AliasedTableExpr) scope {
	s := scope{alias: cmp.Or(table.As.String(), listingOf(table))}
	if query.Where != nil {
		s.narrow(query.Where.Expr)
	}
	return s
}

func (s *scope) narrow(condition ast.Expr) {
	switch condition := condition.(type) {
	case *ast.ParenExpr:
		s.narrow(condition.Expr)
		return
	case *ast.AndExpr:
		s.narrow(condition.Left)
		s.narrow(condition.Right)
		return
	}
	if !s.isOfNames(condition) {
		return
	}
	if comparison, ok := condition.(*ast.ComparisonExpr); ok && comparison.Operator == ast.EqualStr {
		column, isColumn := comparison.Left.(*ast.ColName)
		value, isValue := comparison.Right.(*ast.SQLVal)
		if isColumn && isValue && value.Type == ast.StrVal && column.Name.EqualString(databaseColumn) {
			s.database = string(value.Val)
		}
	}
	if condition = (&ast.ParenExpr{Expr: condition}); s.condition != nil {
		condition = &ast.AndExpr{Left: s.condition, Right: condition}
	}
	s.condition = condition
}

// isOfNames reports whether a condition depends on nothing but the listing's names of databases and tables.
func (s *scope) isOfNames(condition ast.Expr) bool {
	isOfNames := true
	syntax.Walk(condition, func(node any) bool {
		switch node := node.(type) {
		case *ast.Subquery:
			isOfNames = false
		case *ast.FuncExpr:
			isOfNames = isOfNames && !node.Name.EqualString("rand")
		case *ast.ColName:
			isOfNames = isOfNames && (node.Name.EqualString(databaseColumn) || node.Name.EqualString(tableColumn)) &&
				(node.Qualifier.IsEmpty() || strings.EqualFold(node.Qualifier.Name.String(), s.alias))
		}
		return isOfNames
	})
	return isOfNames
}
