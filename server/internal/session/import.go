package session

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/planner"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/dialect"
)

// TableColumns returns the columns of a table that is named as in SQL, or nil if there is no such table.
func (s *Session) TableColumns(ctx context.Context, table string) (columns []lake.Column, err error) {
	err = s.do(ctx, "", func(st *statement) error {
		name, err := dialect.ParseTableName(table)
		if err != nil {
			return err
		}
		definition, _, err := st.definition(name)
		for _, column := range definition.Columns {
			columns = append(columns, column.Column)
		}
		if code := sqlerr.CodeOf(err); code == noSuchTable || code == unknownDatabase {
			return nil
		}
		return err
	})
	return columns, err
}

// Import appends batches to a table in one commit. It makes the table from
// columns, and its database, if they are missing.
func (s *Session) Import(ctx context.Context, table string, columns []lake.Column, next func() (*vector.Batch, error)) (rows int64, err error) {
	err = s.do(ctx, "IMPORT INTO "+table, func(st *statement) error {
		name, err := dialect.ParseTableName(table)
		if err != nil {
			return err
		}
		batches := &importation{statement: st, name: name, columns: columns, next: next}
		if _, _, err := st.findTarget(batches, func(catalog.Name) {}); sqlerr.CodeOf(err) == noSuchTable || sqlerr.CodeOf(err) == unknownDatabase {
			err = batches.create()
			rows = batches.rows
			return err
		}
		_, err = st.write(batches)
		rows = batches.rows
		return err
	})
	return rows, err
}

// importation appends batches that are already in memory.
type importation struct {
	*statement
	name    dialect.TableName
	columns []lake.Column
	next    func() (*vector.Batch, error)
	shape   *rowShape
	rows    int64
}

func (m *importation) create() (err error) {
	if err := m.checkDefinable(); err != nil {
		return err
	}
	if _, missing := m.qualify(m.name); sqlerr.CodeOf(missing) == unknownDatabase {
		database := cmp.Or(m.name.Database, m.state.GetCurrentDatabase())
		if err := m.createDatabase(&dialect.CreateDatabase{Name: database, IfNotExists: true}); err != nil {
			return err
		}
		defer func() {
			if err != nil && !errors.Is(err, catalog.ErrOutcomeUnknown) {
				m.dropIfEmpty(database)
			}
		}()
		m.forget()
	}
	name, err := m.qualify(m.name)
	if err != nil {
		return err
	}
	var definition catalog.Definition
	for _, column := range m.columns {
		definition.Columns = append(definition.Columns, catalog.Column{Column: column})
	}
	created, err := m.host.options.Catalog.CreateTable(m.ctx, name, definition, false)
	if err != nil {
		return err
	}
	return m.commitAfter(created, func(created *catalog.Transaction) error {
		_, err := m.apply(created, "", m)
		return err
	})
}

func (m *importation) dropIfEmpty(database string) {
	running := m.ctx
	m.ctx = running.WithContext(context.WithoutCancel(running.Context))
	m.forget()
	_ = m.dropDatabase(&dialect.DropDatabase{Name: database, Restrict: true}) // another may have begun to use it
	m.ctx = running
}

func (m *importation) changedTable() (dialect.TableName, error) { return m.name, nil }

func (*importation) privileges() accounts.Privileges { return accounts.Insert }

func (m *importation) bind() (_ *planner.Query, err error) {
	names := make([]string, len(m.columns))
	for i, column := range m.columns {
		names[i] = column.Name
	}
	if m.shape, err = m.target.shapeOf(names, map[int]types.Value{}); err != nil {
		return nil, err
	}
	stored := m.shape.into(m.target)
	if !slices.EqualFunc(m.columns, stored, func(given, stored lake.Column) bool { return holdsAsIs(stored.Type, given.Type) }) {
		return nil, sqlerr.New(sqlerr.WrongArguments, "the rows' types are not those of %s, which may have been altered meanwhile", m.target.name())
	}
	return nil, nil
}

// holdsAsIs reports whether a column stores the values of another type without conversion, as it does those that it was widened from.
func holdsAsIs(stored, given types.Type) bool {
	switch {
	case given.Kind == types.Null:
		return true
	case given.IsExact():
		return stored.IsExact() && stored.Scale == given.Scale && stored.Digits() >= given.Digits()
	}
	return stored.Kind == given.Kind || stored.Kind == types.String && given.Kind == types.JSON
}

func (m *importation) stage(*planner.Query) (*Result, error) {
	stored := m.shape.into(m.target)
	files, rows, err := m.target.writeRows(m.ctx, m.shape, func() (*vector.Batch, error) {
		batch, err := m.next()
		if batch == nil || err != nil {
			return nil, err
		}
		typed := &vector.Batch{Len: batch.Len}
		for i, column := range batch.Columns {
			if m.columns[i].Type.Kind == types.Null {
				column = vector.NewConstant(types.NullValue(stored[i].Type), batch.Len)
			}
			widened := *column
			widened.Type = stored[i].Type
			typed.Columns = append(typed.Columns, &widened)
		}
		return typed, nil
	})
	if err != nil {
		return nil, err
	}
	m.rows = rows
	return &Result{RowsAffected: rows}, m.target.Write(m.ctx, catalog.Write{Branch: m.target.branch, Files: files})
}
