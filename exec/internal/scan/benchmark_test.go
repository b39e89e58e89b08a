package scan_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/exec/internal/fileset"
	"lakesql/exec/internal/scan"
	"lakesql/internal/memory"
)

// BenchmarkColumns decodes each column of the Parquet files at LAKESQL_BENCH_PARQUET on one core.
func BenchmarkColumns(b *testing.B) {
	path := os.Getenv("LAKESQL_BENCH_PARQUET")
	if path == "" {
		b.Skip("set LAKESQL_BENCH_PARQUET to a file, folder or glob")
	}
	store := newStore(b)
	table, err := fileset.Open(b.Context(), store, nil, []string{path})
	require.NoError(b, err)
	for i, column := range table.Columns() {
		b.Run(column.Name, func(b *testing.B) {
			var rows int64
			for b.Loop() {
				account := memory.NewBudget(8 << 30).NewAccount()
				s := scan.Start(b.Context(), scan.Options{Store: store, Memory: account, Table: table, Output: []int{i}})
				require.NoError(b, drain(s.NewReader(), nil))
				s.Close()
				account.Close()
				rows += s.Stats().RowsDecoded
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
		})
	}
}
