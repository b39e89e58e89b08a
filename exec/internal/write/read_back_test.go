package write

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"lakesql/internal/lake"
	"lakesql/internal/memory"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// table is a folder to write to.
type table struct {
	lake.WriteSpec
	t       *testing.T
	dir     string
	options Options
}

func newTable(t *testing.T, columns ...lake.Column) *table {
	store, err := storage.New(storage.Options{IO: "portable"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	for i := range columns {
		columns[i].FieldID = i + 1
	}
	tab := &table{t: t, dir: t.TempDir(), options: Options{Store: store, Memory: memory.NewBudget(1 << 30).NewAccount(), Workers: 3}}
	var count atomic.Int64
	tab.WriteSpec = lake.WriteSpec{Columns: columns, Properties: map[string]string{}, NewFileURL: func([]types.Value) string {
		return filepath.Join(tab.dir, fmt.Sprint(count.Add(1), ".parquet"))
	}}
	return tab
}

func (tab *table) batches(rows [][]types.Value) func() (*vector.Batch, error) {
	return func() (*vector.Batch, error) {
		batch := &vector.Batch{Len: min(len(rows), 500)}
		if batch.Len == 0 {
			return nil, nil
		}
		for i, column := range tab.Columns {
			v := vector.New(column.Type, batch.Len)
			for row := range batch.Len {
				v.SetValue(row, rows[row][i])
			}
			batch.Columns = append(batch.Columns, v)
		}
		rows = rows[batch.Len:]
		return batch, nil
	}
}

func (tab *table) try(rows [][]types.Value) ([]lake.WrittenFile, error) {
	files, err := Files(tab.t.Context(), tab.options, tab.WriteSpec, tab.batches(rows))
	require.Zero(tab.t, tab.options.Memory.Budget().Used(), "memory left charged")
	return files, err
}

func (tab *table) write(rows [][]types.Value) []lake.WrittenFile {
	files, err := tab.try(rows)
	require.NoError(tab.t, err)
	return files
}

func oneColumn(values ...types.Value) (rows [][]types.Value) {
	return slices.Collect(slices.Chunk(values, 1))
}

func openFile(t *testing.T, written lake.WrittenFile) *file.Reader {
	reader, err := file.OpenParquetFile(written.URL, false)
	require.NoError(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	return reader
}

// readArrow reads a file with Arrow's reader, which shares no code with the writer.
func readArrow(t *testing.T, written lake.WrittenFile) []arrow.Array {
	reader, err := pqarrow.NewFileReader(openFile(t, written), pqarrow.ArrowReadProperties{BatchSize: 1000}, arrowmemory.DefaultAllocator)
	require.NoError(t, err)
	whole, err := reader.ReadTable(context.Background())
	require.NoError(t, err)
	require.Equal(t, written.Rows, whole.NumRows())
	var columns []arrow.Array
	for i := range int(whole.NumCols()) {
		column, err := array.Concatenate(whole.Column(i).Data().Chunks(), arrowmemory.DefaultAllocator)
		require.NoError(t, err)
		columns = append(columns, column)
	}
	return columns
}

func (tab *table) read(files ...lake.WrittenFile) (rows [][]types.Value) {
	for _, written := range files {
		columns := readArrow(tab.t, written)
		for i := range int(written.Rows) {
			var row []types.Value
			for c, column := range columns {
				row = append(row, arrowValue(tab.Columns[c], column, i))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func arrowValue(column lake.Column, values arrow.Array, i int) types.Value {
	value := types.Value{Type: column.Type, Null: values.IsNull(i)}
	if value.Null {
		return value
	}
	switch values := values.(type) {
	case array.ExtensionArray:
		return arrowValue(column, values.Storage(), i)
	case *array.Boolean:
		value = types.BoolValue(values.Value(i))
	case *array.Int32:
		value.N = types.Wide(int64(values.Value(i)))
	case *array.Int64:
		value.N = types.Wide(values.Value(i))
	case *array.Decimal128:
		value.N = types.Int128{Lo: values.Value(i).LowBits(), Hi: values.Value(i).HighBits()}
	case *array.Date32:
		value.N = types.Wide(int64(values.Value(i)))
	case *array.Time64:
		value.N = types.Wide(int64(values.Value(i)))
	case *array.Timestamp:
		value.N = types.Wide(int64(values.Value(i)) / (1000 / int64(values.DataType().(*arrow.TimestampType).Unit.Multiplier())))
	case *array.Float32:
		value.F = float64(values.Value(i))
	case *array.Float64:
		value.F = values.Value(i)
	case *array.String:
		value.S = values.Value(i)
	case *array.Binary:
		value.S = values.ValueString(i)
	case *array.FixedSizeBinary:
		if value.S = string(values.Value(i)); column.Layout == lake.UUID {
			value.S = uuid.UUID(values.Value(i)).String()
		}
	}
	return value
}

func requireSameRows(t *testing.T, want, got [][]types.Value) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		if !samePartition(want[i], got[i]) {
			t.Fatalf("row %d is %v, want %v", i, got[i], want[i])
		}
	}
}
