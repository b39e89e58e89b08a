package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"lakesql/bench/internal/answer"
	"lakesql/bench/internal/dataset"
)

// fingerprint is enough of a copy's content to show that rows or columns were lost or mixed up.
const fingerprint = "SELECT COUNT(*), SUM(l_orderkey * l_linenumber), SUM(l_extendedprice * l_discount), " +
	"MAX(l_shipdate), SUM(LENGTH(l_comment)) FROM "

func (s *suite) ctas() error {
	if err := s.addLakesql("lakesql", filepath.Join(s.scratch, "warehouse"), nil); err != nil {
		return err
	}
	if err := s.addDuckDB(nil); err != nil {
		return err
	}
	source := dataset.Source(s.dataset.Dir, "lineitem")
	want, _, err := s.contenders[len(s.contenders)-1].Run(fingerprint + source)
	if err != nil {
		return err
	}
	copies := 0
	copyLineitem := func(c contender) (time.Duration, error) {
		copies++
		table := fmt.Sprintf("copy%d", copies)
		file := filepath.Join(s.scratch, table+".parquet")
		statement := "CREATE TABLE " + table + " AS SELECT * FROM " + source
		if c.name != "lakesql" {
			statement = "COPY (SELECT * FROM " + source + ") TO " + dataset.Quote(file) + " (FORMAT parquet, COMPRESSION zstd)"
			table = "read_parquet(" + dataset.Quote(file) + ")"
		}
		_, elapsed, err := c.Run(statement)
		if err != nil {
			return 0, err
		}
		got, _, err := c.Run(fingerprint + table)
		if err != nil {
			return 0, err
		}
		// DuckDB doesn't sync its file. Left there, it would be flushed during another contender's turn.
		if err := os.RemoveAll(file); err != nil {
			return 0, err
		}
		return elapsed, answer.Check(got, want)
	}
	return s.compare("Copying lineitem: CREATE TABLE AS against DuckDB's COPY, both with zstd",
		[]task{{"copy", copyLineitem}}, ratioAtMost(1.5))
}
