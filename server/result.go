package server

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/server/internal/session"
)

// Class says how to treat the text of a column's values.
type Class uint8

// The classes. Dates and times are Text.
const (
	Text Class = iota
	Number
	Binary
	JSON
)

// Column is a column of a result.
type Column struct {
	Name string
	// Type is as MySQL spells it, such as decimal(15,2).
	Type     string
	Class    Class
	Nullable bool
}

// Result is a statement's rows, a batch at a time, or else its count of changed rows.
type Result struct {
	inner   *session.Result
	columns []Column
	batch   *vector.Batch
	err     error
}

func newResult(inner *session.Result) *Result {
	result := &Result{inner: inner}
	for _, column := range inner.Columns {
		described := Column{Name: column.Name, Type: column.Type.String(), Nullable: column.Nullable}
		switch {
		case column.Type.IsNumeric():
			described.Class = Number
		case column.Type.Kind == types.Binary:
			described.Class = Binary
		case column.Type.Kind == types.JSON:
			described.Class = JSON
		}
		result.columns = append(result.columns, described)
	}
	return result
}

// Columns describes the rows. It is empty for a statement that gives none.
func (r *Result) Columns() []Column { return r.columns }

// RowsAffected returns how many rows the statement changed.
func (r *Result) RowsAffected() int64 { return r.inner.RowsAffected }

// Next moves to the next batch, and returns false at the end or at an error.
func (r *Result) Next() bool {
	r.batch, r.err = r.inner.Next()
	return r.batch != nil
}

// Err returns the error that ended Next, if any.
func (r *Result) Err() error { return r.err }

// Close stops the statement. It may be called more than once.
func (r *Result) Close() { r.inner.Close() }

// Len returns the number of rows in the current batch.
func (r *Result) Len() int { return r.batch.Len }

// IsNull reports whether a value of the current batch is NULL.
func (r *Result) IsNull(row, column int) bool { return r.batch.Columns[column].IsNull(row) }

// AppendText appends a value of the current batch as MySQL prints it, and nothing for NULL.
func (r *Result) AppendText(out []byte, row, column int) []byte {
	if r.IsNull(row, column) {
		return out
	}
	return r.batch.Columns[column].AppendText(out, row)
}

// Schema describes the rows in Arrow's types. A TIMESTAMP is in the session's
// time zone, a TIME is a duration, and JSON is a string.
func (r *Result) Schema() *arrow.Schema {
	fields := make([]arrow.Field, len(r.inner.Columns))
	for i, column := range r.inner.Columns {
		fields[i] = arrow.Field{Name: column.Name, Type: arrowType(column.Type), Nullable: column.Nullable}
	}
	return arrow.NewSchema(fields, nil)
}

// RecordBatch returns a copy of the current batch, which is the caller's to keep.
func (r *Result) RecordBatch() arrow.RecordBatch {
	builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, r.Schema())
	defer builder.Release()
	var scratch vector.Vector
	for i, column := range r.batch.Columns {
		field := builder.Field(i)
		field.Reserve(r.batch.Len)
		flat := column.Flat(&scratch)
		appendValue := appender(field, flat)
		for row := range r.batch.Len {
			if flat.IsNull(row) {
				field.AppendNull()
			} else {
				appendValue(row)
			}
		}
	}
	return builder.NewRecordBatch()
}

func arrowType(t types.Type) arrow.DataType {
	switch t.Kind {
	case types.Bool:
		return arrow.FixedWidthTypes.Boolean
	case types.Int, types.Uint:
		if t == types.Uint64Type {
			return arrow.PrimitiveTypes.Uint64
		} else if t.Bits < 32 || t == types.Int32Type {
			return arrow.PrimitiveTypes.Int32
		}
		return arrow.PrimitiveTypes.Int64
	case types.Decimal:
		return &arrow.Decimal128Type{Precision: min(int32(t.Precision), types.MaxWidePrecision), Scale: int32(t.Scale)}
	case types.Float:
		return arrow.PrimitiveTypes.Float32
	case types.Double:
		return arrow.PrimitiveTypes.Float64
	case types.Date:
		return arrow.FixedWidthTypes.Date32
	case types.Time:
		return arrow.FixedWidthTypes.Duration_us
	case types.Datetime, types.Timestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case types.String, types.JSON:
		return arrow.BinaryTypes.String
	case types.Binary:
		return arrow.BinaryTypes.Binary
	}
	return arrow.Null
}

// appender returns a function that copies a row of a flat vector to the builder of its arrowType.
func appender(builder array.Builder, v *vector.Vector) func(row int) {
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		return func(row int) { b.Append(v.I64[row] != 0) }
	case *array.Int32Builder:
		return func(row int) { b.Append(int32(v.I64[row])) }
	case *array.Int64Builder:
		return func(row int) { b.Append(v.I64[row]) }
	case *array.Uint64Builder:
		return func(row int) { b.Append(v.Wide(row).Lo) }
	case *array.Decimal128Builder:
		return func(row int) { b.Append(decimal128.New(v.Wide(row).Hi, v.Wide(row).Lo)) }
	case *array.Float32Builder:
		return func(row int) { b.Append(float32(v.F64[row])) }
	case *array.Float64Builder:
		return func(row int) { b.Append(v.F64[row]) }
	case *array.Date32Builder:
		return func(row int) { b.Append(arrow.Date32(v.I64[row])) }
	case *array.DurationBuilder:
		return func(row int) { b.Append(arrow.Duration(v.I64[row])) }
	case *array.TimestampBuilder:
		return func(row int) { b.Append(arrow.Timestamp(v.I64[row])) }
	case *array.StringBuilder:
		return func(row int) { b.Append(v.Text(row)) }
	case *array.BinaryBuilder:
		return func(row int) { b.Append(v.Bytes(row)) }
	}
	return func(int) { builder.AppendNull() }
}
