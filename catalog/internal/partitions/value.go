package partitions

import (
	"github.com/parquet-go/parquet-go"

	"lakesql/catalog/internal/manifest"
	"lakesql/catalog/internal/metadata"
	"lakesql/internal/types"
)

// The most digits of a decimal that Parquet stores as each kind of integer.
const (
	int32Digits = 9
	int64Digits = 18
)

// nodeOf returns how Iceberg stores a type in Parquet.
func nodeOf(t metadata.Type) parquet.Node {
	switch t.Kind {
	case metadata.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case metadata.Long:
		return parquet.Leaf(parquet.Int64Type)
	case metadata.Float:
		return parquet.Leaf(parquet.FloatType)
	case metadata.Double:
		return parquet.Leaf(parquet.DoubleType)
	case metadata.Date:
		return parquet.Date()
	case metadata.Time:
		return parquet.TimeAdjusted(parquet.Microsecond, false)
	case metadata.Timestamp, metadata.TimestampTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == metadata.TimestampTZ)
	case metadata.TimestampNano, metadata.TimestampTZNano:
		return parquet.TimestampAdjusted(parquet.Nanosecond, t.Kind == metadata.TimestampTZNano)
	case metadata.String:
		return parquet.String()
	case metadata.UUID:
		return parquet.UUID()
	case metadata.Fixed:
		return parquet.Leaf(parquet.FixedLenByteArrayType(t.LengthBytes))
	case metadata.Binary:
		return parquet.Leaf(parquet.ByteArrayType)
	case metadata.Decimal:
		stored := parquet.FixedLenByteArrayType(manifest.DecimalBytes(t.Precision))
		if t.Precision <= int32Digits {
			stored = parquet.Int32Type
		} else if t.Precision <= int64Digits {
			stored = parquet.Int64Type
		}
		return parquet.Decimal(t.Scale, t.Precision, stored)
	}
	return parquet.Leaf(parquet.Int32Type)
}

// toStored returns one of a partition's values as the Go type that nodeOf calls for.
func toStored(partition manifest.Partition, index int, t metadata.Type) (any, error) {
	value, _ := partition.Value(index, t)
	switch {
	case value.Null || t.Kind != metadata.Decimal || t.Precision > int64Digits:
		return partition.Stored(index, t)
	case t.Precision > int32Digits:
		return value.N.Int64(), nil
	}
	return int32(value.N.Int64()), nil
}

// withStored is the reverse of toStored.
func withStored(partition manifest.Partition, value parquet.Value, t metadata.Type) (manifest.Partition, error) {
	var stored any
	switch kind := value.Kind(); {
	case value.IsNull():
	case kind == parquet.Boolean:
		stored = value.Boolean()
	case kind == parquet.Float:
		stored = value.Float()
	case kind == parquet.Double:
		stored = value.Double()
	case kind != parquet.Int32 && kind != parquet.Int64:
		stored = value.ByteArray()
	default:
		n := value.Int64()
		if kind == parquet.Int32 {
			n = int64(value.Int32())
		}
		if stored = n; t.Kind == metadata.Decimal {
			stored = metadata.EncodeUnscaled(types.Wide(n))
		}
	}
	return partition.WithStored(stored, t.Kind == metadata.Decimal)
}
