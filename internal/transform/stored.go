package transform

import (
	"encoding/binary"
	"math"

	"lakesql/internal/lake"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// AppendStored appends a row of a flat vector that isn't NULL in Iceberg's
// single-value binary form, which bounds and sketches use. It throws on text that is no UUID.
func AppendStored(out []byte, column *lake.Column, v *vector.Vector, row int) []byte {
	switch t := column.Type; {
	case column.Layout == lake.UUID:
		id := ParseUUID(column.Name, v.Bytes(row))
		return append(out, id[:]...)
	case t.IsText():
		return append(out, v.Bytes(row)...)
	case t.Kind == types.Float:
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(v.F64[row])))
	case t.Kind == types.Double:
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(v.F64[row]))
	case t.Kind == types.Decimal:
		return AppendDecimal(out, v.Wide(row))
	case t.Kind == types.Bool:
		return append(out, byte(v.I64[row]))
	case t.Kind == types.Date, t == types.Int32Type:
		return binary.LittleEndian.AppendUint32(out, uint32(v.I64[row]))
	case column.Layout == lake.Nanos:
		return binary.LittleEndian.AppendUint64(out, uint64(v.I64[row]*1000))
	}
	return binary.LittleEndian.AppendUint64(out, uint64(v.I64[row]))
}
