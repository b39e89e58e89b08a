package transform

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"lakesql/internal/lake"
	"lakesql/internal/types"
)

func apply(t *testing.T, kind lake.TransformKind, parameter int, layout lake.Layout, value types.Value) types.Value {
	t.Helper()
	result, err := Value(lake.Transform{Kind: kind, Parameter: parameter}, lake.Column{Name: "c", Type: value.Type, Layout: layout}, value)
	require.NoError(t, err)
	return result
}

func TestBucketsMatchTheHashesOfTheSpecification(t *testing.T) {
	moment, _ := types.ParseDatetime("2017-11-16 22:31:08")
	for _, c := range []struct {
		value  types.Value
		layout lake.Layout
		hash   int64
	}{
		{types.IntValue(types.Int32Type, 34), lake.Plain, 2017239379},
		{types.IntValue(types.Int64Type, 34), lake.Plain, 2017239379},
		{types.IntValue(types.DecimalType(9, 2), 1420), lake.Plain, -500754589},
		{types.IntValue(types.DateType, types.Days(2017, 11, 16)), lake.Plain, -653330422},
		{types.IntValue(types.TimeType, moment.Micros%types.MicrosPerDay), lake.Plain, -662762989},
		{types.IntValue(types.DatetimeType, moment.Micros), lake.Nanos, -2047944441},
		{types.StringValue("iceberg"), lake.Plain, 1210000089},
		{types.StringValue("F79C3E09-677c-4bbd-a479-3f349cb785e7"), lake.UUID, 1488055340},
		{types.Value{Type: types.BinaryType, S: "\x00\x01\x02\x03"}, lake.Fixed, -188683207},
	} {
		require.Equal(t, c.hash&math.MaxInt32, apply(t, lake.Bucket, math.MaxInt32, c.layout, c.value).N.Int64(), c.value)
	}
}

func TestNumbersAgreeWithIcebergGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	bucket := iceberg.BucketTransform{NumBuckets: 97}
	for range 2000 {
		n := int64(random.Uint64()) >> (7 + random.IntN(57))
		check := func(kind lake.TransformKind, columnType types.Type, theirs iceberg.Transform, literal iceberg.Literal) {
			want := theirs.Apply(iceberg.Optional[iceberg.Literal]{Valid: true, Val: literal}).Val.Any()
			require.EqualValues(t, want, apply(t, kind, 97, lake.Plain, types.IntValue(columnType, n)).N.Int64(), n)
		}
		check(lake.Bucket, types.Int64Type, bucket, iceberg.Int64Literal(n))
		check(lake.Bucket, types.DecimalType(20, 1), bucket, iceberg.DecimalLiteral{Val: decimal128.FromI64(n), Scale: 1})
		check(lake.Truncate, types.Int64Type, iceberg.TruncateTransform{Width: 97}, iceberg.Int64Literal(n))
		check(lake.Year, types.TimestampType, iceberg.YearTransform{}, iceberg.TimestampLiteral(n))
		check(lake.Month, types.TimestampType, iceberg.MonthTransform{}, iceberg.TimestampLiteral(n))
		check(lake.Day, types.TimestampType, iceberg.DayTransform{}, iceberg.TimestampLiteral(n))
		check(lake.Hour, types.TimestampType, iceberg.HourTransform{}, iceberg.TimestampLiteral(n))
	}
}

func TestEdges(t *testing.T) {
	require.Equal(t, "日本", apply(t, lake.Truncate, 2, lake.Plain, types.StringValue("日本語")).S)
	require.Equal(t, "\xe6\x97", apply(t, lake.Truncate, 2, lake.Plain, types.Value{Type: types.BinaryType, S: "日本語"}).S)
	require.Equal(t, "-0.50", apply(t, lake.Truncate, 50, lake.Plain, types.IntValue(types.DecimalType(30, 2), -1)).String())
	require.Equal(t, "-1", apply(t, lake.Month, 0, lake.Plain, types.IntValue(types.DateType, -1)).String())
	require.True(t, apply(t, lake.Bucket, 4, lake.Plain, types.NullValue(types.StringType)).Null)
	require.True(t, apply(t, lake.Void, 0, lake.Plain, types.StringValue("a")).Null)

	id := lake.Column{Name: "id", Type: types.Int32Type}
	_, err := Value(lake.Transform{Kind: lake.Truncate, Parameter: 10}, id, types.IntValue(id.Type, math.MinInt32))
	require.ErrorContains(t, err, "truncate(10, id) of -2147483648 is out of range")
	require.ErrorContains(t, Check(lake.Transform{Kind: lake.Day}, id), "day(id) is not defined for a column of type int")
	require.ErrorContains(t, Check(lake.Transform{Kind: lake.Bucket}, id), "needs a number from 1")
}
