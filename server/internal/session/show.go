package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dolthub/go-mysql-server/sql"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/builtin"
	"lakesql/server/internal/dialect"
)

// planShow returns nil for a SHOW that go-mysql-server runs.
func (st *statement) planShow(show *ast.Show) (*planner.Query, error) {
	query, scopes, err := builtin.AsQuery(st.ctx, show)
	if query == nil || err != nil {
		return nil, err
	}
	names := st.resolver(query)
	names.scopes = scopes
	return planner.Plan(st.ctx, query, st.options(names))
}

func (st *statement) show(show *ast.Show) (*Result, error) {
	switch planned, err := st.planShow(show); {
	case err != nil:
		return nil, err
	case planned != nil:
		return st.startForClient(planned)
	}
	uptime, _ := st.host.Load()
	if err := sql.StatusVariables.SetGlobal("Uptime", uint64(uptime.Seconds())); err != nil {
		return nil, err
	}
	return st.runBuiltin(show)
}

func (st *statement) columnsOfShow(show *ast.Show) ([]planner.Column, error) {
	switch planned, err := st.planShow(show); {
	case err != nil:
		return nil, err
	case planned != nil:
		return planned.Columns(), nil
	}
	return st.host.builtin.Bind(st.ctx, show)
}

func (st *statement) runBuiltin(node ast.Statement) (*Result, error) {
	columns, rows, err := st.host.builtin.Run(st.ctx, node)
	if columns == nil {
		return &Result{}, err
	}
	return resultOf(columns, rows), nil
}

func (st *statement) showCreate(show *dialect.ShowCreate) (*Result, error) {
	if builtin.IsSystemDatabase(show.Name.Database) || show.Name.Database == "" && builtin.IsSystemDatabase(st.state.GetCurrentDatabase()) {
		return st.runBuiltin(&ast.Show{Type: ast.CreateTableStr, Table: show.Name.AST()})
	}
	name, err := st.qualify(show.Name)
	if err = cmp.Or(err, st.needSight(name)); err != nil {
		return nil, err
	}
	if view, err := st.view(name); err != nil {
		return nil, err
	} else if view != nil {
		columns := textColumns("View", "Create View", "character_set_client", "collation_connection")
		row := textRow(view.Name, view.Statement, "utf8mb4", "utf8mb4_0900_bin")
		return resultOf(columns, [][]types.Value{row}), st.need(accounts.ShowView, name)
	}
	definition, table, err := st.definition(show.Name)
	if err != nil {
		return nil, err
	}
	if show.View {
		return nil, sqlerr.New(wrongObject, "'%s' is a table, not a view", name)
	}
	stored := table.Name().Table
	return resultOf(textColumns("Table", "Create Table"), [][]types.Value{textRow(stored, dialect.PrintCreateTable(stored, engineOf(table), definition))}), nil
}

func (st *statement) showProperties(show *dialect.ShowProperties) (*Result, error) {
	definition, _, err := st.definition(show.Table)
	var rows [][]types.Value
	for _, key := range slices.Sorted(maps.Keys(definition.Properties)) {
		rows = append(rows, textRow(key, dialect.ShownProperty(key, definition.Properties[key])))
	}
	return resultOf(textColumns("key", "value"), rows), err
}

// showWarnings tells of the last statement that wasn't one of its kind.
func (st *statement) showWarnings(show *dialect.ShowWarnings) *Result {
	st.state.ClearWarningCount()
	var rows [][]types.Value
	for _, warning := range st.state.Warnings() {
		if !show.OnlyErrors || warning.Level == "Error" {
			rows = append(rows, []types.Value{types.StringValue(warning.Level), types.IntValue(types.Int32Type, int64(warning.Code)), types.StringValue(warning.Message)})
		}
	}
	if show.Count {
		column := planner.Column{Name: "@@session.warning_count", Type: types.Int64Type}
		if show.OnlyErrors {
			column.Name = "@@session.error_count"
		}
		return resultOf([]planner.Column{column}, [][]types.Value{{types.IntValue(column.Type, int64(len(rows)))}})
	}
	columns := textColumns("Level", "Code", "Message")
	columns[1].Type, rows = types.Int32Type, rows[min(show.Offset, len(rows)):]
	return resultOf(columns, rows[:min(show.Limit, len(rows))])
}

func showPrivileges() *Result {
	var rows [][]types.Value
	for _, privilege := range accounts.Everything.Each() {
		context := "Databases,Tables"
		if privilege.IsServerWide() {
			context = "Server Admin"
		}
		rows = append(rows, textRow(privilege.String(), context, ""))
	}
	return resultOf(textColumns("Privilege", "Context", "Comment"), rows)
}

// engineOf returns a table's format, which clients show where MySQL has its storage engine.
func engineOf(table *catalog.Table) string {
	switch {
	case table.IsPaimon():
		return "Paimon"
	case table.IsFileset():
		return "Fileset"
	}
	return "Iceberg"
}
