package session

import (
	"context"
	"fmt"
	"slices"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/planner"
	"lakesql/server/internal/accounts"
	"lakesql/server/internal/dialect"
)

// rowShape turns rows that have some of a table's columns into whole ones.
type rowShape struct {
	// given holds, for each column of the rows, its index in the table.
	given []int
	// constants holds the values of the table's other columns.
	constants map[int]types.Value
	whole     vector.Batch
}

// shapeOf returns the shape of rows with the named columns, or without names
// with all but those that constants, which it takes over, has values for.
func (t *target) shapeOf(names []string, constants map[int]types.Value) (*rowShape, error) {
	shape := &rowShape{constants: constants, whole: vector.Batch{Columns: make([]*vector.Vector, len(t.columns))}}
	for _, name := range names {
		column, err := t.column(name)
		if err != nil {
			return nil, err
		}
		if _, isConstant := constants[column]; isConstant || slices.Contains(shape.given, column) {
			return nil, sqlerr.New(columnTwice, "Column '%s' specified twice", name)
		}
		shape.given = append(shape.given, column)
	}
	for column := range t.columns {
		var err error
		switch _, isConstant := constants[column]; {
		case isConstant, slices.Contains(shape.given, column):
		case names == nil:
			shape.given = append(shape.given, column)
		default:
			if constants[column], err = t.defaultOf(column); err != nil {
				return nil, err
			}
		}
	}
	return shape, nil
}

func (s *rowShape) into(t *target) (columns []lake.Column) {
	for _, column := range s.given {
		columns = append(columns, t.columns[column].Column)
	}
	return columns
}

// complete returns a batch that lives until the next call, and no longer than partial.
func (s *rowShape) complete(partial *vector.Batch) *vector.Batch {
	s.whole.Len = partial.Len
	for i, column := range s.given {
		s.whole.Columns[column] = partial.Columns[i]
	}
	for column, value := range s.constants {
		s.whole.Columns[column] = vector.NewConstant(value, partial.Len)
	}
	return &s.whole
}

// writeRows writes what next gives to new files, and counts it.
func (t *target) writeRows(ctx context.Context, shape *rowShape, next func() (*vector.Batch, error)) (files []lake.WrittenFile, rows int64, err error) {
	files, err = t.writeFiles(ctx, func() (*vector.Batch, error) {
		batch, err := next()
		if batch == nil || err != nil {
			return nil, err
		}
		return shape.complete(batch), nil
	})
	for _, file := range files {
		rows += file.Rows
	}
	return files, rows, err
}

// insertion is INSERT INTO, INSERT OVERWRITE, and the filling of CREATE TABLE AS.
type insertion struct {
	*statement
	*dialect.Insert
	shape *rowShape
	// partition is what PARTITION (...) confines the statement to.
	partition lake.And
}

func (n *insertion) changedTable() (dialect.TableName, error) { return n.Table, nil }

func (n *insertion) privileges() accounts.Privileges {
	if n.Overwrite {
		return accounts.Insert | accounts.Delete
	}
	return accounts.Insert
}

func (n *insertion) bind() (*planner.Query, error) {
	constants, err := n.bindPartition()
	if err != nil {
		return nil, err
	}
	if n.shape, err = n.target.shapeOf(n.Columns, constants); err != nil {
		return nil, err
	}
	source := n.Source
	if source == nil {
		if err := n.checkValues(n.Values); err != nil {
			return nil, err
		}
		source = selectAll(&ast.ValuesStatement{Rows: n.Values})
	}
	return n.plan(source, n.shape.into(n.target))
}

func (n *insertion) bindPartition() (map[int]types.Value, error) {
	constants := map[int]types.Value{}
	n.partition = lake.And{}
	for _, assignment := range n.Partition {
		column, err := n.target.column(assignment.Column)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(n.target.spec.Partitions, lake.PartitionField{Column: column}) {
			return nil, sqlerr.New(sqlerr.WrongArguments, "PARTITION names '%s', by whose plain value %s is not partitioned", assignment.Column, n.target.name())
		}
		value, err := n.evaluateFor(assignment.Value, n.target.columns[column].Column)
		if err != nil {
			return nil, err
		}
		if constants[column] = value; value.Null {
			n.partition = append(n.partition, lake.IsNull{Column: column})
		} else {
			n.partition = append(n.partition, lake.Comparison{Column: column, Op: lake.Equal, Value: value})
		}
	}
	return constants, nil
}

// checkValues checks the rows' widths and DEFAULTs, and spells out VALUES ().
func (n *insertion) checkValues(rows ast.Values) error {
	for i := range rows {
		if len(rows[i]) == 0 && n.Columns == nil {
			rows[i] = slices.Repeat(ast.ValTuple{&ast.Default{}}, len(n.shape.given))
		}
		if len(rows[i]) != len(n.shape.given) {
			return sqlerr.New(valueCountDiffers, "Column count doesn't match value count at row %d", i+1)
		}
		for j, value := range rows[i] {
			if isDefault(value) {
				if _, err := n.target.defaultOf(n.shape.given[j]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func isDefault(value ast.Expr) bool {
	keyword, ok := value.(*ast.Default)
	return ok && keyword.ColName == ""
}

func (n *insertion) stage(query *planner.Query) (*Result, error) {
	running, err := n.start(query)
	if err != nil {
		return nil, err
	}
	defer running.Close()
	files, rows, err := n.target.writeRows(n.ctx, n.shape, running.Next)
	if err != nil {
		return nil, err
	}
	write := catalog.Write{Branch: n.target.branch, Files: files}
	if n.Overwrite && n.variable(overwriteModeVariable) == "dynamic" {
		write.OverwritePartitions = true
	} else if n.Overwrite {
		write.Overwrite = n.partition
	}
	if n.readsTarget() {
		write.Read = lake.And{}
	}
	result := &Result{RowsAffected: rows}
	if len(n.Values) != 1 {
		result.Info = fmt.Sprintf("Records: %d  Duplicates: 0  Warnings: %d", rows, n.WarningCount())
	}
	return result, n.target.Write(n.ctx, write)
}
