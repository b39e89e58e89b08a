package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"lakesql/bench/internal/dataset"
	"lakesql/bench/internal/engine"
	"lakesql/bench/internal/paimon"
)

// paimon compares tables that Paimon wrote with the append table's own files, read as bare Parquet.
func (s *suite) paimon() error {
	folder, err := paimon.Ensure(s.tools, s.dataset.Dir)
	if err != nil {
		return err
	}
	tasks, err := s.lineitemTasks()
	if err != nil {
		return err
	}
	table := func(name string) string { return "read_paimon(" + dataset.Quote(filepath.Join(folder, name)) + ")" }
	bare := dataset.Source(filepath.Join(folder, "appended"), "bucket-0")
	var failures error
	for _, c := range []struct {
		title, source string
		isFirstQuery  bool
		limit         float64
	}{
		{"A Paimon append table", table("appended"), false, 1.15},
		{"A Paimon key table with five runs", table("keyed"), false, 3},
		{"The same as a server's first query, which has no merge to remember", table("keyed"), true, 3},
		{"The same rows under the partial-update engine, whose rows each query pieces together", table("partial"), false, 3},
	} {
		err := s.addLineitem("Paimon", folder, c.source, c.isFirstQuery)
		if err == nil && !s.alone {
			err = s.addLineitem("Parquet", folder, bare, c.isFirstQuery)
		}
		if err == nil {
			err = s.compare(c.title, tasks, ratioAtMost(c.limit))
		}
		for _, c := range s.contenders {
			err = errors.Join(err, c.Close())
		}
		s.contenders, failures = nil, errors.Join(failures, err)
	}
	return failures
}

// addLineitem adds a server whose lineitem is a view of source. With isFresh it starts anew for each query.
func (s *suite) addLineitem(name, folder, source string, isFresh bool) error {
	warehouse, err := os.MkdirTemp(s.scratch, name)
	if err != nil {
		return err
	}
	view, flags := []string{"CREATE VIEW lineitem AS SELECT * FROM " + source}, []string{"--allow-path", folder}
	if !isFresh {
		return s.addLakesql(name, warehouse, view, flags...)
	} else if s.cpuProfile != "" && len(s.contenders) == 0 {
		flags = append(flags, "--cpu-profile", s.cpuProfile)
	}
	s.contenders = append(s.contenders, contender{name, engine.Fresh(func() (engine.Engine, error) { return s.startLakesql(warehouse, flags...) })})
	return s.load(warehouse, view, flags...)
}

// lineitemTasks returns TPC-H's two queries on lineitem alone, and two more scans, which DuckDB answers.
func (s *suite) lineitemTasks() (tasks []task, err error) {
	duckDB, err := engine.OpenDuckDB2()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, duckDB.Close()) }()
	q1, want1, err1 := s.dataset.Query(1)
	q6, want6, err6 := s.dataset.Query(6)
	tasks, err = []task{queryTask("Q1", q1.MySQL, want1), queryTask("Q6", q6.MySQL, want6)}, errors.Join(err1, err6)
	for _, scan := range [][2]string{
		{"wide", fingerprint + "lineitem"},
		{"text", "SELECT l_shipmode, SUM(l_quantity) FROM lineitem WHERE l_comment LIKE '%special%' GROUP BY 1 ORDER BY 1"},
	} {
		want, _, failure := duckDB.Run(strings.Replace(scan[1], "lineitem", dataset.Source(s.dataset.Dir, "lineitem"), 1))
		tasks, err = append(tasks, queryTask(scan[0], scan[1], want)), errors.Join(err, failure)
	}
	return tasks, err
}
