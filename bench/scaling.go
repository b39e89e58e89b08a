package main

import (
	"errors"
	"os"
	"path/filepath"

	"lakesql/bench/internal/dataset"
	"lakesql/bench/internal/engine"
	"lakesql/bench/internal/tpch"
)

const leastSpeedupOfTwoWorkers = 1.8

func (s *suite) workers() error { return s.compareWorkers("TPC-H", string(s.dataset)) }

// rowGroup repeats workers on files where no worker can have a row group to itself.
func (s *suite) rowGroup() error {
	duck, err := engine.OpenDuckDB2()
	if err != nil {
		return err
	}
	dir := filepath.Join(s.scratch, "files")
	for _, table := range tpch.Tables {
		file := filepath.Join(dir, table, "part-0.parquet")
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), runAll(duck, "COPY (SELECT * FROM "+dataset.Source(string(s.dataset), table)+
			") TO "+dataset.Quote(file)+" (COMPRESSION zstd, ROW_GROUP_SIZE 100000000)"))
	}
	if err = errors.Join(err, duck.Close()); err != nil {
		return err
	}
	return s.compareWorkers("TPC-H with one row group a table", dir)
}

func (s *suite) compareWorkers(title, dir string) error {
	for _, count := range []string{"2", "1"} {
		if err := s.addLakesql("workers="+count, filepath.Join(s.scratch, count), tpch.Views(dir), "--workers", count, "--allow-path", dir); err != nil {
			return err
		}
	}
	return s.compareTPCH(title+", on two workers and on one", ratioAtMost(1/leastSpeedupOfTwoWorkers))
}
