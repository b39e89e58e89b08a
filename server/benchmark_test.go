package server_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/server"
)

// BenchmarkStream reads rows shaped like TPC-H's lineitem through go-sql-driver.
func BenchmarkStream(b *testing.B) {
	root := serve(b, server.Config{}).root(numbers...)
	root.run(`CREATE TABLE d.wide AS SELECT k, k * 7 % 200000 AS part, k % 10000 AS supplier, k % 7 AS line,
		CAST(k % 50 AS DECIMAL(15,2)) AS quantity, CAST(k * 13 % 100000 / 1.7 AS DECIMAL(15,2)) AS price,
		CAST(k % 11 / 100 AS DECIMAL(15,2)) AS discount, CAST(k % 9 / 100 AS DECIMAL(15,2)) AS tax, elt(k % 3 + 1, 'A', 'N', 'R') AS flag, 'O' AS state,
		DATE '1992-01-01' + INTERVAL k % 2500 DAY AS shipped, DATE '1992-02-01' + INTERVAL k % 2400 DAY AS promised, DATE '1992-03-01' + INTERVAL k % 2300 DAY AS received,
		'DELIVER IN PERSON' AS instruction, 'TRUCK' AS mode, concat('carefully final ', k * 31, ' deposits') AS remark
		FROM (SELECT a.i * 1000 + b.i AS k FROM d.n a, d.n b) numbered`)
	for protocol, args := range map[string][]any{"text": nil, "binary": {0}} {
		b.Run(protocol, func(b *testing.B) {
			query, count, targets := "SELECT * FROM d.wide", 0, make([]any, 16)
			for i := range targets {
				targets[i] = new(ignored)
			}
			if args != nil {
				query += " WHERE k > ?"
			}
			for b.Loop() {
				rows, err := root.QueryContext(b.Context(), query, args...)
				require.NoError(b, err)
				for ; rows.Next() && err == nil; count++ {
					err = rows.Scan(targets...)
				}
				require.NoError(b, err)
				require.NoError(b, rows.Err())
			}
			b.ReportMetric(float64(count)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

type ignored struct{}

func (*ignored) Scan(any) error { return nil }

var _ sql.Scanner = (*ignored)(nil)

// BenchmarkPointQuery looks a row up in a small Iceberg table, over the wire.
func BenchmarkPointQuery(b *testing.B) {
	root := serve(b, server.Config{}).root(numbers...)
	root.run("CREATE TABLE d.small AS SELECT i, concat('name ', i) AS name, i / 7 AS share FROM d.n")
	for i := 0; b.Loop(); i++ {
		require.Len(b, root.query(fmt.Sprintf("SELECT * FROM d.small WHERE i = %d", i%1000+1)), 1)
	}
}

// BenchmarkListings asks what BI tools do of a catalog with 10,000 tables of 10 columns.
func BenchmarkListings(b *testing.B) {
	root := serve(b, server.Config{}).root()
	for i := range 10_000 {
		if i%1000 == 0 {
			root.run(fmt.Sprintf("CREATE DATABASE d%d", i/1000), fmt.Sprintf("USE d%d", i/1000))
		}
		root.run(fmt.Sprintf("CREATE TABLE t%d (a INT, b TEXT, c DATE, d DOUBLE, e BIGINT, f INT, g TEXT, h DATE, i DOUBLE, j BIGINT)", i))
	}
	for _, listing := range []struct {
		name, query string
		rows        int
	}{
		{"show-tables", "SHOW FULL TABLES FROM d3", 1000},
		{"all-tables", "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE'", 10_000},
		{"one-table's-columns", "SELECT * FROM information_schema.columns WHERE table_schema = 'd3' AND table_name LIKE 't3333'", 10},
		{"all-columns", "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema LIKE 'd%'", 100_000},
	} {
		b.Run(listing.name, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, listing.rows, len(root.query(listing.query)))
			}
		})
	}
}
