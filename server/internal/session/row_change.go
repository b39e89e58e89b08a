package session

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/planner"
	"lakesql/server/internal/dialect"
)

// rowChange is what DELETE, UPDATE and MERGE share. Each becomes one SELECT of
//
//	_file, _pos    where the target's row is stored, or NULL if there is none
//	an action      the index of the first action whose condition holds, or NULL
//	the old row    if any action updates
//	new values     for each action, NULL in the rows of the others
//
// Deleted and updated rows go into position deletes, and new ones into new
// files. Each action has columns of its own, so that a value is converted
// straight to its column's type, never to one that suits all actions.
type rowChange struct {
	*statement
	kind catalog.Statement
	// query has all clauses but its select list.
	query *ast.Select
	// alias is how query knows the target.
	alias   ast.TableName
	actions []*action

	into []lake.Column
	// old is where the old row begins in the select list.
	old int

	seen, deleted    positions
	matched, changed int64
	out              vector.Batch
}

// The hidden columns that the planner gives every lake table.
const (
	fileColumn     = "_file"
	positionColumn = "_pos"
)

// The first columns of the select list.
const (
	fileItem = iota
	positionItem
	actionItem
)

type verb uint8

const (
	deletes verb = iota
	updates
	inserts
)

// action is one thing that may happen to a row.
type action struct {
	verb      verb
	condition ast.Expr // nil means always
	// values are the new values, by the target's column.
	values map[int]ast.Expr

	// items says where each value is in the select list, and constants holds those that are defaults.
	items     map[int]int
	constants map[int]types.Value
	rows      []int32
}

// assign adds a new value to an action.
func (c *rowChange) assign(a *action, name string, value ast.Expr) error {
	column, err := c.target.column(name)
	if err != nil {
		return err
	}
	if _, twice := a.values[column]; twice && c.kind == catalog.Merge {
		return sqlerr.New(columnTwice, "Column '%s' specified twice", name)
	}
	if a.values == nil {
		a.values = map[int]ast.Expr{}
	}
	a.values[column] = value
	return nil
}

// markTarget makes a table of the query's FROM the one whose rows change.
func (c *rowChange) markTarget(table *ast.AliasedTableExpr) error {
	if table.AsOf != nil {
		return sqlerr.New(notUpdatable, "a table AS OF an earlier version cannot be changed; name a branch as db.t.branch_NAME")
	}
	name := table.Expr.(ast.TableName)
	if c.alias = name; !table.As.IsEmpty() {
		c.alias = ast.TableName{Name: table.As}
	}
	table.AsOf = &ast.AsOf{Time: ast.NewStrVal([]byte(asOfTarget))}
	return nil
}

func (c *rowChange) targetColumn(name string) *ast.ColName {
	return &ast.ColName{Qualifier: c.alias, Name: ast.NewColIdent(name)}
}

func (c *rowChange) addItem(value ast.Expr, column lake.Column) int {
	// Names of our own keep ORDER BY from taking a new value for the old one.
	alias := ast.NewColIdent(fmt.Sprintf("%sitem_%d", dialect.MarkerPrefix, len(c.into)))
	c.query.SelectExprs = append(c.query.SelectExprs, &ast.AliasedExpr{Expr: value, As: alias})
	column.Required = false // the writer checks the rows that are written
	c.into = append(c.into, column)
	return len(c.into) - 1
}

// bindQuery completes the select list, and plans the query.
func (c *rowChange) bindQuery() (*planner.Query, error) {
	if c.kind != catalog.Merge && c.query.Where == nil && c.query.Limit == nil && c.isOn("sql_safe_updates") {
		return nil, sqlerr.New(1175, "You are using safe update mode, and the statement has neither WHERE nor LIMIT")
	}
	for _, hidden := range []string{fileColumn, positionColumn} {
		if columnIndex(c.target.columns, hidden) >= 0 {
			return nil, unsupported("rows of %s cannot be changed while it has a column named %s: rename that column", c.target.name(), hidden)
		}
	}
	c.addItem(c.targetColumn(fileColumn), lake.Column{Name: fileColumn, Type: types.StringType})
	c.addItem(c.targetColumn(positionColumn), lake.Column{Name: positionColumn, Type: types.Int64Type})
	c.addItem(c.chosenAction(), lake.Column{Name: "action", Type: types.Int64Type})
	if c.old = len(c.into); slices.ContainsFunc(c.actions, func(a *action) bool { return a.verb == updates }) {
		for _, column := range c.target.columns {
			c.addItem(c.targetColumn(column.Name), column.Column)
		}
	}
	for i, a := range c.actions {
		if err := c.bindAction(i, a); err != nil {
			return nil, err
		}
	}
	return c.plan(c.query, c.into)
}

func (c *rowChange) chosenAction() ast.Expr {
	if c.actions[0].condition == nil {
		return integer(0)
	}
	choice := &ast.CaseExpr{}
	for i, a := range c.actions {
		choice.Whens = append(choice.Whens, &ast.When{Cond: a.condition, Val: integer(i)})
	}
	return choice
}

func integer(n int) ast.Expr { return ast.NewIntVal(fmt.Append(nil, n)) }

func (c *rowChange) bindAction(index int, a *action) (err error) {
	a.items, a.constants = map[int]int{}, map[int]types.Value{}
	for i, column := range c.target.columns {
		switch value, isAssigned := a.values[i]; {
		case a.verb == deletes:
		case isAssigned && isDefault(value), !isAssigned && a.verb == inserts:
			if a.constants[i], err = c.target.defaultOf(i); err != nil {
				return err
			}
		case isAssigned:
			if a.condition != nil {
				isChosen := &ast.ComparisonExpr{Operator: ast.EqualStr, Left: c.chosenAction(), Right: integer(index)}
				value = &ast.CaseExpr{Whens: []*ast.When{{Cond: isChosen, Val: value}}}
			}
			a.items[i] = c.addItem(value, column.Column)
		case hasNanoseconds(column.Column):
			return unsupported("updating rows of %s would cut column '%s' from nanoseconds to microseconds", c.target.name(), column.Name)
		}
	}
	return nil
}

func hasNanoseconds(column lake.Column) bool {
	return column.Layout == lake.Nanos || slices.ContainsFunc(column.Children, hasNanoseconds)
}

// run stages the change. read covers the rows of the target that the query's WHERE may keep.
func (c *rowChange) run(query *planner.Query, read lake.Predicate) error {
	running, err := c.start(query)
	if err != nil {
		return err
	}
	defer running.Close()
	for _, column := range c.target.columns {
		c.out.Columns = append(c.out.Columns, vector.New(column.Type, 0))
	}
	files, err := c.target.writeFiles(c.ctx, func() (_ *vector.Batch, err error) {
		defer sqlerr.Catch(&err)
		for {
			batch, err := running.Next()
			if batch == nil || err != nil {
				return nil, err
			}
			if c.sortRows(batch); c.gather(batch) > 0 {
				return &c.out, nil
			}
		}
	})
	if err != nil {
		return err
	}
	write := catalog.Write{
		Statement: c.kind, Branch: c.target.branch, Files: files, Deletes: c.deleted.files,
		Read: read, RowByRow: c.query.Limit == nil && !c.readsTarget(),
	}
	if read == nil || !write.RowByRow {
		write.Read = lake.And{}
	}
	return c.target.Write(c.ctx, write)
}

// sortRows notes the deletions of a batch, and gives each action the rows that it writes.
func (c *rowChange) sortRows(batch *vector.Batch) {
	for _, a := range c.actions {
		a.rows = a.rows[:0]
	}
	file, position, chosen := batch.Columns[fileItem], batch.Columns[positionItem], batch.Columns[actionItem]
	mustBeUnique := c.kind == catalog.Merge && slices.ContainsFunc(c.actions, func(a *action) bool { return a.verb != inserts })
	for row := range batch.Len {
		isStored := !file.IsNull(row)
		if isStored && !c.seen.add(file.Text(row), position.Wide(row).Lo) {
			if mustBeUnique {
				sqlerr.Throwf(sqlerr.SubqueryRows, "MERGE matched one row of %s with more than one row of the source", c.target.name())
			}
			continue // a join gave the row again, and as in MySQL it changes once
		}
		if chosen.IsNull(row) {
			continue
		}
		a := c.actions[chosen.Wide(row).Lo]
		if !isStored && a.verb != inserts {
			continue // the empty side of an outer join
		}
		if c.matched++; a.verb == updates && !c.differs(a, batch, row) {
			continue
		}
		if c.changed++; a.verb != inserts {
			c.deleted.add(file.Text(row), position.Wide(row).Lo)
		}
		if a.verb != deletes {
			a.rows = append(a.rows, int32(row))
		}
	}
}

func (c *rowChange) differs(a *action, batch *vector.Batch, row int) bool {
	for column, item := range a.items {
		if !sameValue(batch.Columns[c.old+column], batch.Columns[item], row) {
			return true
		}
	}
	for column, value := range a.constants {
		if types.Compare(batch.Columns[c.old+column].Value(row), value) != 0 {
			return true
		}
	}
	return false
}

func sameValue(a, b *vector.Vector, row int) bool {
	switch {
	case a.IsNull(row) || b.IsNull(row):
		return a.IsNull(row) == b.IsNull(row)
	case a.Physical == types.Bytes:
		return bytes.Equal(a.Bytes(row), b.Bytes(row))
	case a.Physical == types.F64:
		return math.Float64bits(a.Value(row).F) == math.Float64bits(b.Value(row).F)
	}
	return a.Wide(row) == b.Wide(row)
}

// gather fills out with the rows that the actions write, and returns their number.
func (c *rowChange) gather(batch *vector.Batch) int {
	c.out.Len = 0
	for _, out := range c.out.Columns {
		out.Reset(out.Type, 0)
	}
	for _, a := range c.actions {
		if len(a.rows) == 0 {
			continue
		}
		c.out.Len += len(a.rows)
		for column, out := range c.out.Columns {
			if value, ok := a.constants[column]; ok {
				out.Append(vector.NewConstant(value, len(a.rows)))
			} else {
				out.AppendRows(batch.Columns[cmp.Or(a.items[column], c.old+column)], a.rows)
			}
		}
	}
	return c.out.Len
}

// positions is a set of stored rows.
type positions struct {
	files    map[string]*roaring64.Bitmap
	lastFile string
	last     *roaring64.Bitmap
}

// add reports whether the row is new to the set. It keeps no reference to file.
func (p *positions) add(file string, position uint64) bool {
	if p.last == nil || file != p.lastFile {
		if p.files == nil {
			p.files = map[string]*roaring64.Bitmap{}
		}
		p.lastFile = strings.Clone(file)
		if p.last = p.files[file]; p.last == nil {
			p.last = roaring64.New()
			p.files[p.lastFile] = p.last
		}
	}
	return p.last.CheckedAdd(position)
}
