package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"lakesql/bench/internal/dataset"
	"lakesql/bench/internal/engine"
	"lakesql/bench/internal/tpch"
)

const (
	leastSpeedupOfTwoWorkers = 1.8
	allRows                  = 100_000_000
)

func (s *suite) workers() error { return s.compareWorkers("TPC-H", s.dataset.Dir) }

// rowGroup repeats workers on files where no worker can have a row group to
// itself. pyarrow cuts a column into pages of 1 MiB, and DuckDB makes it one page.
func (s *suite) rowGroup() error {
	duck, err := engine.OpenDuckDB2()
	if err != nil {
		return err
	}
	rewriters := map[string]func(from, to string) error{
		"pyarrow": func(from, to string) error {
			return engine.RewriteWithPyarrow(filepath.Join(s.tools, "peers"), from, to, allRows)
		},
		"DuckDB": func(from, to string) error {
			return runAll(duck, fmt.Sprintf("COPY (FROM %s) TO %s (COMPRESSION zstd, ROW_GROUP_SIZE %d)", dataset.Quote(from), dataset.Quote(to), allRows))
		},
	}
	for _, writer := range []string{"pyarrow", "DuckDB"} {
		err = errors.Join(err, runSuite(func(s *suite) error {
			dir := filepath.Join(s.scratch, "files")
			for _, table := range tpch.Tables {
				file := dataset.TableFile(dir, table)
				if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), rewriters[writer](dataset.TableFile(s.dataset.Dir, table), file)); err != nil {
					return err
				}
			}
			return s.compareWorkers("TPC-H with one row group a table, written by "+writer, dir)
		}, s.options, s.dataset))
	}
	return errors.Join(err, duck.Close())
}

func (s *suite) compareWorkers(title, dir string) error {
	for _, count := range []string{"2", "1"} {
		if err := s.addLakesql("workers="+count, filepath.Join(s.scratch, count), tpch.Views(dir), "--workers", count, "--allow-path", dir); err != nil {
			return err
		}
	}
	return s.compareTPCH(title+", on two workers and on one", ratioAtMost(1/leastSpeedupOfTwoWorkers))
}
