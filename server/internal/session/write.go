package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/exec"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/planner"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/dialect"
	"lakesql/storage"
)

// change is a statement that changes one table's rows.
type change interface {
	// changedTable returns the table as the statement names it.
	changedTable() (dialect.TableName, error)
	// privileges returns what the user needs on that table.
	privileges() accounts.Privileges
	// bind plans the query that gives the rows, or returns nil if there is none.
	bind() (*planner.Query, error)
	// stage runs that query, and adds its outcome to the target's transaction.
	stage(query *planner.Query) (*Result, error)
}

// changeOf returns nil for a statement of another kind.
func (st *statement) changeOf(parsed dialect.Statement) change {
	switch parsed := parsed.(type) {
	case *dialect.Insert:
		return &insertion{statement: st, Insert: parsed}
	case *dialect.Truncate:
		return truncation{st, parsed.Table}
	case *dialect.Merge:
		return &merger{rowChange: rowChange{statement: st}, Merge: parsed}
	case *dialect.Standard:
		switch node := parsed.AST.(type) {
		case *ast.Delete:
			return &deletion{rowChange{statement: st}, node}
		case *ast.Update:
			return &update{rowChange{statement: st}, node}
		case *ast.Load:
			return &load{statement: st, Load: node}
		}
	}
	return nil
}

// asOfTarget is the AS OF under which a change reads the rows that it changes.
// Any other mention of that table is thereby known to be a second read.
const asOfTarget = "target:"

// target is a table while a statement changes it.
type target struct {
	*catalog.Transaction
	branch string
	spec   lake.WriteSpec
	// columns are the spec's, with the defaults of an INSERT.
	columns []catalog.Column
	options exec.WriteOptions
}

func (t *target) table() *catalog.Table { return t.Table() }

func (t *target) name() dialect.TableName { return dialect.TableName(t.Table().Name()) }

// column returns the index of the column of that name.
func (t *target) column(name string) (int, error) {
	if i := columnIndex(t.columns, name); i >= 0 {
		return i, nil
	}
	return 0, errNoColumn(name, t.name())
}

// defaultOf returns what a row that gives no value holds in a column.
func (t *target) defaultOf(column int) (types.Value, error) {
	switch described := t.columns[column]; {
	case described.Default != nil:
		return *described.Default, nil
	case described.Required:
		return types.Value{}, sqlerr.New(noDefault, "Field '%s' doesn't have a default value", described.Name)
	default:
		return types.NullValue(described.Type), nil
	}
}

func (t *target) writeFiles(ctx context.Context, next func() (*vector.Batch, error)) ([]lake.WrittenFile, error) {
	return exec.WriteFiles(ctx, t.options, t.spec, next)
}

// findTarget returns the table that a change names, and the branch if it names one.
func (st *statement) findTarget(change change, beforeLoad func(catalog.Name)) (*catalog.Table, string, error) {
	written, err := change.changedTable()
	if err != nil {
		return nil, "", err
	}
	name, part, err := st.locate(written)
	if err = cmp.Or(err, st.need(change.privileges(), name)); err != nil {
		return nil, "", err
	}
	branch, isBranch := strings.CutPrefix(part, branchPart)
	if part != "" && (!isBranch || branch == "") {
		return nil, "", sqlerr.New(notUpdatable, "%s is read-only: only a table or one of its branches can be changed", written)
	}
	beforeLoad(name)
	table, err := st.baseTable(name)
	if err != nil {
		return nil, "", err
	}
	return table, branch, st.checkLocations(table.Folders()...)
}

func (st *statement) write(change change) (result *Result, err error) {
	if err := st.checkWritable(); err != nil {
		return nil, err
	}
	table, branch, err := st.findTarget(change, func(name catalog.Name) { st.keepAutopilotOff(name, change) })
	if err != nil {
		return nil, err
	}
	// A client sends its file once.
	_, isLoad := change.(*load)
	st.repeatable = !isLoad && !st.stagesWrites()
	err = st.inTransaction(table, func(transaction *catalog.Transaction) error {
		result, err = st.apply(transaction, branch, change)
		return err
	})
	if errors.Is(err, storage.ErrNotFound) && st.hasExpired(table, branch) {
		return nil, fmt.Errorf("%w: the snapshot that the statement read has expired", catalog.ErrConflict)
	}
	return result, err
}

// hasExpired reports whether the head of a branch, in a version of a table, is gone from the newest one.
func (st *statement) hasExpired(table *catalog.Table, branch string) bool {
	head, _ := table.Snapshot(catalog.Version{Ref: branch}) // without one, nothing can expire
	newest, err := st.host.options.Catalog.LoadTable(st.ctx, table.Name())
	if head == nil || err != nil {
		return false
	}
	_, err = newest.Snapshot(catalog.Version{SnapshotID: &head.ID})
	return err != nil
}

// aim makes a transaction's table the statement's target.
func (st *statement) aim(transaction *catalog.Transaction, branch string) error {
	definition, err := transaction.Table().Definition()
	if err != nil {
		return err
	}
	st.target = &target{Transaction: transaction, branch: branch, columns: definition.Columns}
	st.target.spec, err = transaction.WriteSpec()
	return err
}

func (st *statement) apply(transaction *catalog.Transaction, branch string, change change) (*Result, error) {
	if err := st.aim(transaction, branch); err != nil {
		return nil, err
	}
	query, err := change.bind()
	if err != nil {
		return nil, err
	}
	st.target.options = st.host.writeOptions()
	defer st.target.options.Memory.Close()
	return change.stage(query)
}

// readsTarget reports whether the statement reads its target other than for the rows that it changes.
func (st *statement) readsTarget() bool { return st.hasOpened(st.target.Table().Name()) }

func (st *statement) explainChange(change change) ([]string, error) {
	table, branch, err := st.findTarget(change, func(catalog.Name) {})
	if err != nil {
		return nil, err
	}
	unused, err := table.Begin()
	if err != nil {
		return nil, err
	}
	if err := st.aim(unused, branch); err != nil {
		return nil, err
	}
	query, err := change.bind()
	if err != nil {
		return nil, err
	}
	below, err := query.Explain(st.ctx)
	lines := []string{"Write " + table.Name().String()}
	for _, line := range below {
		lines = append(lines, "  "+line)
	}
	return lines, err
}

// truncation is TRUNCATE TABLE.
type truncation struct {
	*statement
	name dialect.TableName
}

func (t truncation) changedTable() (dialect.TableName, error) { return t.name, nil }

func (truncation) privileges() accounts.Privileges { return accounts.Drop }

func (truncation) bind() (*planner.Query, error) { return nil, nil }

func (t truncation) stage(*planner.Query) (*Result, error) {
	return &Result{}, t.target.Write(t.ctx, catalog.Write{Branch: t.target.branch, Overwrite: lake.And{}})
}
