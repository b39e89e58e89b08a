package merge

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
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
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// version is a stored row.
type version struct {
	Key      int64     `parquet:"key"`
	Number   *float64  `parquet:"number,optional"`
	Text     *string   `parquet:"text,optional,dict"`
	Wide     *[16]byte `parquet:"wide,optional,decimal(0:38)"`
	Sequence int64     `parquet:"sequence"`
	Kind     int32     `parquet:"kind"`
}

var columns = []lake.Column{
	{Name: "key", Type: types.Int64Type}, {Name: "number", Type: types.DoubleType}, {Name: "text", Type: types.StringType}, {Name: "wide", Type: types.DecimalType(38, 0)},
}

func (v version) String() string {
	number, text, wide := "NULL", *cmp.Or(v.Text, new("NULL")), "NULL"
	if v.Number != nil {
		number = fmt.Sprint(*v.Number)
	}
	if v.Wide != nil {
		wide = new(big.Int).SetBytes(v.Wide[:]).String()
	}
	return fmt.Sprintf("%d|%s|%s|%s", v.Key, number, text, wide)
}

func maybe[T any](chance *rand.Rand, value T) *T { return []*T{nil, &value}[chance.IntN(2)] }

// randomMerge writes runs of two files each, and returns the rows that a partial update makes of them.
func randomMerge(t *testing.T, chance *rand.Rand) (merge *lake.Merge, want []string) {
	merge = &lake.Merge{
		Keys: []int{0}, Partial: true, Retractions: lake.ApplyDeletes,
		Sequence: lake.Column{Name: "sequence", Type: types.Int64Type}, Kind: lake.Column{Name: "kind", Type: types.Int32Type},
	}
	var all []version
	for range 1 + chance.IntN(6) {
		run := make([]version, 1+chance.IntN(1<<chance.IntN(11)))
		for i := range run {
			run[i] = version{
				Key: chance.Int64N(400), Number: maybe(chance, float64(i)), Text: maybe(chance, strings.Repeat("eight by", chance.IntN(4))),
				Wide:     maybe(chance, [16]byte{5: byte(chance.IntN(50) / 49), 15: byte(i)}),
				Sequence: chance.Int64(), Kind: []int32{0, 0, 0, 0, lake.KindDelete, lake.KindUpdateBefore}[chance.IntN(6)],
			}
		}
		slices.SortFunc(run, func(a, b version) int { return cmp.Compare(a.Key, b.Key) })
		var files []lake.File
		for rows := range slices.Chunk(run, len(run)/2+1) {
			var out bytes.Buffer
			require.NoError(t, parquetgo.Write(&out, rows))
			files = append(files, lake.File{URL: filepath.Join(t.TempDir(), "data.parquet"), SizeBytes: int64(out.Len())})
			require.NoError(t, os.WriteFile(files[len(files)-1].URL, out.Bytes(), 0o600))
		}
		merge.Runs, all = append(merge.Runs, files), append(all, run...)
	}
	slices.SortFunc(all, func(a, b version) int { return cmp.Compare(a.Sequence, b.Sequence) })
	rows := map[int64]version{}
	for _, v := range all {
		if old := rows[v.Key]; v.Kind == lake.KindDelete {
			delete(rows, v.Key)
		} else if v.Kind != lake.KindUpdateBefore {
			rows[v.Key] = version{Key: v.Key, Number: cmp.Or(v.Number, old.Number), Text: cmp.Or(v.Text, old.Text), Wide: cmp.Or(v.Wide, old.Wide)}
		}
	}
	for _, row := range rows {
		want = append(want, row.String())
	}
	slices.Sort(want)
	return merge, want
}

// makeRows lets three workers make rows until there are at least limit. They must leave no memory in use.
func makeRows(t *testing.T, footers *scan.FooterCache, merge *lake.Merge, batchRows, limit int) (rows []string, err error) {
	store, err := storage.New(storage.Options{IO: "portable"})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	budget := memory.NewBudget(1 << 30)
	m := New(scan.Options{Store: store, Footers: footers, Memory: budget.NewAccount(), Table: oneFile{columns: columns}, Output: []int{0, 1, 2, 3}, BatchRows: batchRows})
	require.Empty(t, m.Expand(t.Context(), merge))
	var mu sync.Mutex
	var workers errgroup.Group
	for range 3 {
		workers.Go(func() (err error) {
			defer sqlerr.Catch(&err)
			m.Rows(t.Context(), func(batch *vector.Batch) bool {
				mu.Lock()
				defer mu.Unlock()
				for row := range batch.Len {
					var fields []string
					for _, column := range batch.Columns {
						fields = append(fields, column.Value(row).String())
					}
					rows = append(rows, strings.Join(fields, "|"))
				}
				return len(rows) < limit
			})
			return nil
		})
	}
	if err = workers.Wait(); err == nil {
		require.Zero(t, budget.Used())
	}
	slices.Sort(rows)
	return rows, err
}

func TestPiecedRowsAreTheSameFromKeysAndFromTheCache(t *testing.T) {
	for seed := range uint64(40) {
		merge, want := randomMerge(t, rand.New(rand.NewPCG(seed, 0)))
		footers, batchRows := scan.NewFooterCache(0), []int{1, 7, 64, 0}[seed%4]
		// A scan that stops early leaves nothing that the next could take for whole.
		some, err := makeRows(t, footers, merge, batchRows, 1)
		require.NoError(t, err)
		require.Subset(t, want, some, "seed %d", seed)
		for range 2 {
			rows, err := makeRows(t, footers, merge, batchRows, 1000)
			require.NoError(t, err)
			require.Equal(t, want, rows, "seed %d", seed)
			merge.Sequence.Name = "not read again"
		}
		require.NoError(t, os.Remove(merge.Runs[0][0].URL))
		_, err = makeRows(t, footers, merge, batchRows, 1000)
		require.ErrorIs(t, err, storage.ErrNotFound, "seed %d", seed)
	}
}
