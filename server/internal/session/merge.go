package session

import (
	"cmp"
	"slices"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/sqlerr"
	"lakesql/internal/syntax"
	"lakesql/planner"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/dialect"
)

// presenceColumn is added to a MERGE's source where an outer join may leave that side empty.
const presenceColumn = dialect.MarkerPrefix + "in_source"

// merger is MERGE INTO.
type merger struct {
	rowChange
	*dialect.Merge
	sourceAlias ast.TableName
}

func (m *merger) changedTable() (dialect.TableName, error) {
	name, ok := m.Target.Expr.(ast.TableName)
	if !ok {
		return dialect.TableName{}, sqlerr.New(notUpdatable, "the target of MERGE must be a table")
	}
	return dialect.NameOf(name), m.markTarget(m.Target)
}

func (m *merger) privileges() accounts.Privileges {
	needed := accounts.Select
	for _, clause := range m.Clauses {
		switch {
		case clause.Delete:
			needed |= accounts.Delete
		case clause.Match == dialect.OnlyInSource:
			needed |= accounts.Insert
		default:
			needed |= accounts.Update
		}
	}
	return needed
}

func (m *merger) has(match dialect.Match) bool {
	return slices.ContainsFunc(m.Clauses, func(clause dialect.MergeClause) bool { return clause.Match == match })
}

func (m *merger) bind() (*planner.Query, error) {
	switch source := m.Source.(type) {
	case *ast.AliasedTableExpr:
		name, _ := source.Expr.(ast.TableName)
		m.sourceAlias.Name = ast.NewTableIdent(cmp.Or(source.As.String(), name.Name.String()))
	case *ast.TableFuncExpr:
		source.Alias = ast.NewTableIdent(cmp.Or(source.Alias.String(), source.Name))
		m.sourceAlias.Name = source.Alias
	default:
		return nil, unsupported("the source of MERGE must be one table, or a query in parentheses")
	}
	m.kind, m.query = catalog.Merge, &ast.Select{From: ast.TableExprs{m.join()}}
	for _, clause := range m.Clauses {
		a, err := m.actionOf(clause)
		if err != nil {
			return nil, err
		}
		m.actions = append(m.actions, a)
	}
	return m.bindQuery()
}

// join keeps the unmatched rows of a side only if a clause is for them.
func (m *merger) join() ast.TableExpr {
	join := &ast.JoinTableExpr{LeftExpr: m.Source, Join: ast.JoinStr, RightExpr: m.Target, Condition: ast.JoinCondition{On: m.On}}
	if m.has(dialect.OnlyInSource) {
		join.Join = ast.LeftJoinStr
	}
	if m.has(dialect.OnlyInTarget) {
		marked := &ast.Select{
			SelectExprs: ast.SelectExprs{&ast.StarExpr{}, &ast.AliasedExpr{Expr: integer(1), As: ast.NewColIdent(presenceColumn)}},
			From:        ast.TableExprs{m.Source},
		}
		join.LeftExpr = &ast.AliasedTableExpr{Expr: &ast.Subquery{Select: marked}, As: m.sourceAlias.Name}
		if join.Join = ast.RightJoinStr; m.has(dialect.OnlyInSource) {
			join.Join = ast.FullOuterJoinStr
		}
	}
	return join
}

func (m *merger) sourceColumn(name string) *ast.ColName {
	return &ast.ColName{Qualifier: m.sourceAlias, Name: ast.NewColIdent(name)}
}

// isOf returns the condition that a joined row is of one kind.
func (m *merger) isOf(match dialect.Match) ast.Expr {
	position, presence := m.targetColumn(positionColumn), m.sourceColumn(presenceColumn)
	switch {
	case match == dialect.OnlyInSource:
		return &ast.IsExpr{Operator: ast.IsNullStr, Expr: position}
	case match == dialect.OnlyInTarget:
		return &ast.IsExpr{Operator: ast.IsNullStr, Expr: presence}
	case m.has(dialect.OnlyInTarget):
		return &ast.AndExpr{Left: &ast.IsExpr{Operator: ast.IsNotNullStr, Expr: position}, Right: &ast.IsExpr{Operator: ast.IsNotNullStr, Expr: presence}}
	}
	return &ast.IsExpr{Operator: ast.IsNotNullStr, Expr: position}
}

func (m *merger) actionOf(clause dialect.MergeClause) (*action, error) {
	a := &action{verb: updates, condition: m.isOf(clause.Match)}
	switch clause.Match {
	case dialect.OnlyInSource:
		a.verb = inserts
		qualifyColumns(&clause, m.sourceAlias)
	case dialect.OnlyInTarget:
		qualifyColumns(&clause, m.alias)
	}
	if clause.Delete {
		a.verb = deletes
	}
	if clause.Condition != nil {
		if isVolatile(clause.Condition) {
			return nil, unsupported("the condition of a WHEN cannot be random: compute that value in the source's query")
		}
		a.condition = &ast.AndExpr{Left: a.condition, Right: &ast.ParenExpr{Expr: clause.Condition}}
	}
	if clause.Star {
		for _, column := range m.target.columns {
			clause.Assignments = append(clause.Assignments, dialect.Assignment{Column: column.Name, Value: m.sourceColumn(column.Name)})
		}
	}
	for i, assignment := range clause.Assignments {
		name := assignment.Column
		if name == "" && len(clause.Assignments) != len(m.target.columns) {
			return nil, sqlerr.New(valueCountDiffers, "Column count doesn't match value count in the INSERT of MERGE")
		} else if name == "" {
			name = m.target.columns[i].Name
		}
		if qualifier, column, ok := strings.Cut(name, "."); ok && !clause.Star && strings.EqualFold(qualifier, m.alias.Name.String()) {
			name = column
		}
		if err := m.assign(a, name, assignment.Value); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// qualifyColumns gives bare names to the one side that a clause for unmatched rows can mean.
func qualifyColumns(clause *dialect.MergeClause, side ast.TableName) {
	syntax.Replace(clause, func(node ast.Expr) ast.Expr {
		switch node := node.(type) {
		case *ast.Subquery:
			return node
		case *ast.ColName:
			if node.Qualifier.IsEmpty() && !strings.HasPrefix(node.Name.String(), "@") {
				node.Qualifier = side
			}
		}
		return nil
	})
}

func (m *merger) stage(query *planner.Query) (*Result, error) {
	err := m.run(query, nil)
	return &Result{RowsAffected: m.matched}, err
}
