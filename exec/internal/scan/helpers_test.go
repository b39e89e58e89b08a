package scan_test

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/internal/memory"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newStore(t testing.TB) *storage.Client {
	store, err := storage.New(storage.Options{IO: "portable", Tuning: storage.Tuning{Disabled: []string{"hedging"}}}) // twins would upset the counts
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// listedTable is a table whose files are given, as a table format's are.
type listedTable struct {
	columns []lake.Column
	files   []lake.File
	err     error // yielded after the files
}

func (t *listedTable) Name() string           { return "t" }
func (t *listedTable) Columns() []lake.Column { return t.columns }

func (t *listedTable) Statistics(context.Context) (lake.Statistics, error) {
	return lake.Statistics{}, nil
}

func (t *listedTable) Files(context.Context, lake.Predicate, func(int)) iter.Seq2[lake.File, error] {
	return func(yield func(lake.File, error) bool) {
		for _, file := range t.files {
			if !yield(file, nil) {
				return
			}
		}
		if t.err != nil {
			yield(lake.File{}, t.err)
		}
	}
}

func encode[Row any](t testing.TB, rows []Row, options ...parquetgo.WriterOption) []byte {
	var out bytes.Buffer
	require.NoError(t, parquetgo.Write(&out, rows, options...))
	return out.Bytes()
}

func save(t testing.TB, data []byte) lake.File {
	path := filepath.Join(t.TempDir(), "part.parquet")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return lake.File{URL: path, SizeBytes: int64(len(data))}
}

// drain reads to the end and closes the reader. each may be nil.
func drain(r *scan.Reader, each func(sequence int64, batch *vector.Batch)) error {
	defer r.Close()
	for {
		sequence, ok, err := r.NextMorsel(nil)
		if !ok {
			return err
		}
		for {
			batch, err := r.NextBatch()
			if err != nil {
				return err
			}
			if each != nil {
				each(sequence, batch)
			}
			if batch == nil {
				break
			}
		}
	}
}

type outcome struct {
	rows    []string // by morsel sequence, with | between values
	batches int
	stats   scan.Stats
	err     error
}

// run scans with options.Workers readers, and checks what every scan must keep to.
func run(t *testing.T, options scan.Options, prepare ...func(*scan.Scan)) (result outcome) {
	t.Helper()
	budget := memory.NewBudget(1 << 30)
	if options.Memory == nil {
		options.Memory = budget.NewAccount()
	}
	if options.Store == nil {
		options.Store = newStore(t)
	}
	s := scan.Start(t.Context(), options)
	for _, step := range prepare {
		step(s)
	}
	var mu sync.Mutex
	morsels := map[int64][]string{}
	var readers errgroup.Group
	for range max(options.Workers, 1) {
		readers.Go(func() error {
			return drain(s.NewReader(), func(sequence int64, batch *vector.Batch) {
				rows := render(t, batch, options.BatchRows)
				mu.Lock()
				defer mu.Unlock()
				morsels[sequence] = append(morsels[sequence], rows...)
				result.batches += min(len(rows), 1)
			})
		})
	}
	result.err = readers.Wait()
	s.Close()
	if result.stats = s.Stats(); result.err != nil {
		return result
	}
	require.Zero(t, budget.Used(), "a closed scan holds no memory")
	for i, sequence := range slices.Sorted(maps.Keys(morsels)) {
		require.EqualValues(t, i, sequence, "sequence numbers have no gaps")
		result.rows = append(result.rows, morsels[sequence]...)
	}
	return result
}

func render(t *testing.T, batch *vector.Batch, batchRows int) (rows []string) {
	if batch == nil {
		return nil
	}
	if batchRows == 0 {
		batchRows = vector.BatchRows
	}
	if batch.Len == 0 || batch.Len > batchRows {
		t.Errorf("a batch has %d rows", batch.Len)
	}
	for _, v := range batch.Columns {
		if v.Len != batch.Len || v.Encoding == vector.Dictionary && !v.Type.IsText() {
			t.Errorf("a vector of %s has %d rows of %d, in encoding %d", v.Type, v.Len, batch.Len, v.Encoding)
		}
	}
	fields := make([]string, len(batch.Columns))
	for row := range batch.Len {
		for i, v := range batch.Columns {
			fields[i] = v.Value(row).String()
		}
		rows = append(rows, strings.Join(fields, "|"))
	}
	return rows
}

// rowFilter is a Filter that asks a function about each row.
type rowFilter func(values []types.Value) bool

func (f rowFilter) Select(batch *vector.Batch) (kept []int32) {
	values := make([]types.Value, len(batch.Columns))
	for row := range batch.Len {
		for i, v := range batch.Columns {
			values[i] = v.Value(row)
		}
		if f(values) {
			kept = append(kept, int32(row))
		}
	}
	return kept
}

func (f rowFilter) on(columns ...int) scan.FilterSpec {
	return scan.FilterSpec{Columns: columns, New: func() scan.Filter { return f }}
}

// holds evaluates a predicate on one value of its column.
func holds(p lake.Predicate, value types.Value) bool {
	return p.MustMatch(func(int) lake.Bounds { return lake.Exactly(value) })
}

// exactFilter returns the filter of a predicate on one column.
func exactFilter(column int, p lake.Predicate) scan.FilterSpec {
	spec := rowFilter(func(values []types.Value) bool { return holds(p, values[0]) }).on(column)
	spec.Exact = p
	return spec
}

func bigint(n int64) types.Value { return types.IntValue(types.Int64Type, n) }
