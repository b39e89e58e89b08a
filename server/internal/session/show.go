package session

import (
	"maps"
	"slices"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/sqlerr"
	"lakesql/server/internal/builtin"
	"lakesql/server/internal/dialect"
)

func (st *statement) showCreate(show *dialect.ShowCreate) (*Result, error) {
	if builtin.IsSystemDatabase(show.Name.Database) || show.Name.Database == "" && builtin.IsSystemDatabase(st.state.GetCurrentDatabase()) {
		return st.runBuiltin(&ast.Show{Type: ast.CreateTableStr, Table: show.Name.AST()})
	}
	name, err := st.qualify(show.Name)
	if err != nil {
		return nil, err
	}
	if view, err := st.view(name); err != nil {
		return nil, err
	} else if view != nil {
		columns := textColumns("View", "Create View", "character_set_client", "collation_connection")
		return textResult(columns, []string{view.Name, view.Statement, "utf8mb4", "utf8mb4_0900_bin"}), nil
	}
	definition, table, err := st.definition(show.Name)
	if err != nil {
		return nil, err
	}
	if show.View {
		return nil, sqlerr.New(wrongObject, "'%s' is a table, not a view", name)
	}
	stored := table.Name().Table
	return textResult(textColumns("Table", "Create Table"), []string{stored, dialect.PrintCreateTable(stored, definition)}), nil
}

func (st *statement) showProperties(show *dialect.ShowProperties) (*Result, error) {
	definition, _, err := st.definition(show.Table)
	var rows [][]string
	for _, key := range slices.Sorted(maps.Keys(definition.Properties)) {
		rows = append(rows, []string{key, definition.Properties[key]})
	}
	return textResult(textColumns("key", "value"), rows...), err
}
