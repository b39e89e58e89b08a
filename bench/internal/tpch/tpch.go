// Package tpch generates TPC-H with DuckDB's dbgen, and reads what it generated:
//
//	<table>/part-0.parquet   zstd, DuckDB's default row groups
//	queries/q01.sql ...      DuckDB's tpch_queries(), all of which are also valid MySQL
//	answers/q01.tsv ...      what DuckDB answers on those Parquet files
//
// A data set's folder appears only when it is complete.
package tpch

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // Registers the driver.

	"lakesql/bench/internal/answer"
	"lakesql/bench/internal/dataset"
)

// QueryCount is the number of queries in TPC-H.
const QueryCount = 22

// Tables lists the tables of TPC-H.
var Tables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// Dataset is the path of a generated folder.
type Dataset string

// Ensure returns the data set of the given scale factor under root, generating it if it is absent.
func Ensure(root string, scale float64) (Dataset, error) {
	dir := filepath.Join(root, "tpch-sf"+strconv.FormatFloat(scale, 'f', -1, 64))
	if _, err := os.Stat(dir); err == nil {
		return Dataset(dir), nil
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(root, "generating-")
	if err != nil {
		return "", err
	}
	if err := Dataset(staging).generate(scale); err != nil {
		return "", errors.Join(fmt.Errorf("generate TPC-H: %w", err), os.RemoveAll(staging))
	}
	return Dataset(dir), os.Rename(staging, dir)
}

// Query returns the text of query n, counted from 1, and its answer.
func (d Dataset) Query(n int) (string, answer.Rows, error) {
	text, err := os.ReadFile(d.queryPath(n))
	if err != nil {
		return "", nil, err
	}
	want, err := answer.ReadFile(d.answerPath(n))
	return strings.TrimRight(string(text), ";\n"), want, err
}

// Views returns statements that define each table as a view of its files at location, a folder or a URL.
func Views(location string) []string { return dataset.Views(location, Tables) }

func (d Dataset) queryPath(n int) string {
	return filepath.Join(string(d), "queries", fmt.Sprintf("q%02d.sql", n))
}

func (d Dataset) answerPath(n int) string {
	return filepath.Join(string(d), "answers", fmt.Sprintf("q%02d.tsv", n))
}

func (d Dataset) generate(scale float64) error {
	for _, folder := range append([]string{"queries", "answers"}, Tables...) {
		if err := os.Mkdir(filepath.Join(string(d), folder), 0o755); err != nil {
			return err
		}
	}
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	defer db.Close()
	statements := []string{fmt.Sprintf("CALL dbgen(sf = %g)", scale)}
	for _, table := range Tables {
		file := dataset.Quote(filepath.Join(string(d), table, "part-0.parquet"))
		statements = append(statements, "COPY "+table+" TO "+file+" (FORMAT parquet, COMPRESSION zstd)", "DROP TABLE "+table)
	}
	for _, statement := range append(statements, Views(string(d))...) {
		if _, err := db.Exec(statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	for n := 1; n <= QueryCount; n++ {
		if err := d.saveQuery(db, n); err != nil {
			return fmt.Errorf("query %d: %w", n, err)
		}
	}
	return nil
}

func (d Dataset) saveQuery(db *sql.DB, n int) error {
	var text string
	if err := db.QueryRow("SELECT query FROM tpch_queries() WHERE query_nr = ?", n).Scan(&text); err != nil {
		return err
	}
	rows, err := db.Query(text)
	if err != nil {
		return err
	}
	want, err := answer.Collect(rows)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(d.queryPath(n), []byte(text), 0o644), want.WriteFile(d.answerPath(n)))
}
