package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"lakesql/bench/internal/answer"
	"lakesql/bench/internal/dataset"
	"lakesql/bench/internal/engine"
)

// fragmented is a table of small files that can be compacted again and again.
type fragmented struct {
	lakesql  engine.Engine
	name     string
	files    int
	snapshot string
	want     answer.Rows
}

// fragment makes an unpartitioned table of some of lineitem's rows. Its files come from the buckets of another.
func (s *suite) fragment(name, rows string, files int) (*fragmented, error) {
	f := &fragmented{lakesql: s.contenders[0], name: name, files: files}
	source, folder := dataset.Source(s.dataset.Dir, "lineitem"), filepath.Join(s.scratch, "warehouse", name+"-buckets")
	err := runAll(f.lakesql,
		fmt.Sprintf("CREATE TABLE %s_buckets PARTITIONED BY (bucket(%d, l_orderkey)) LOCATION %s TBLPROPERTIES ('gc.enabled' = 'false') AS SELECT * FROM %s %s",
			name, files, dataset.Quote(folder), source, rows),
		fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM %s LIMIT 0", name, source))
	if err == nil {
		err = s.locally(fmt.Sprintf("CALL add_files('bench.%s', %s)", name, dataset.Quote(folder+"/data"))).Run()
	}
	if err != nil {
		return nil, err
	}
	refs, _, err := f.lakesql.Run("SELECT snapshot_id FROM " + name + "$refs")
	if err != nil {
		return nil, err
	}
	f.snapshot = refs[0][0]
	f.want, _, err = f.lakesql.Run(fingerprint + name)
	return f, err
}

// locally returns a command that runs a statement in a process of its own.
func (s *suite) locally(statement string) *exec.Cmd {
	return exec.Command(s.lakesql, "sql", "--warehouse", filepath.Join(s.scratch, "warehouse"), "-e", statement)
}

func (f *fragmented) call() string { return "CALL system.rewrite_data_files('bench." + f.name + "')" }

// restore checks the rows, and brings the small files back.
func (f *fragmented) restore() error {
	got, _, err := f.lakesql.Run(fingerprint + f.name)
	if err != nil {
		return err
	}
	return errors.Join(answer.Check(got, f.want), runAll(f.lakesql, fmt.Sprintf("CALL rollback_to_snapshot('%s', %s)", f.name, f.snapshot)))
}

func (f *fragmented) compact(c contender) (time.Duration, error) {
	counts, elapsed, err := c.Run(f.call())
	if err != nil {
		return 0, err
	} else if counts[0][0] != strconv.Itoa(f.files) {
		return 0, fmt.Errorf("%s of %d files were rewritten", counts[0][0], f.files)
	}
	return elapsed, f.restore()
}

func (s *suite) compaction() error {
	warehouse := filepath.Join(s.scratch, "warehouse")
	if err := s.addLakesql("lakesql", warehouse, nil); err != nil {
		return err
	}
	few, err := s.fragment("few", "LIMIT 60000", 20)
	if err != nil {
		return err
	}
	if err := s.compare("Compacting 20 files of 3,000 rows", []task{{"binpack", few.compact}}, timeUnder(200*time.Millisecond)); err != nil {
		return err
	}
	many, err := s.fragment("many", "", max(int(2000*min(s.scale, 1)), 20))
	if err != nil {
		return err
	}
	if !s.alone {
		spark, err := engine.StartSpark(s.tools, warehouse)
		if err != nil {
			return err
		}
		s.contenders = append(s.contenders, contender{"Spark", spark})
	}
	title := fmt.Sprintf("Compacting lineitem from %d files; lakesql also reads back what it wrote", many.files)
	if err := s.compare(title, []task{{"binpack", many.compact}}, ratioAtMost(0.333)); err != nil {
		return err
	}
	alone := s.locally(many.call())
	if output, err := alone.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	peakBytes := int64(alone.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peakBytes <<= 10
	}
	fmt.Printf("Target, under 1 GiB resident with no memory limit set: %d MiB, %s\n", peakBytes>>20, verdict(peakBytes < 1<<30))
	return many.restore()
}

var bytesRead = regexp.MustCompile(`\bbytes=(\d+)`)

// probe returns a query's answer, and the bytes that it reads.
func probe(e engine.Engine, query string) (rows answer.Rows, bytes float64, err error) {
	if rows, _, err = e.Run(query); err != nil {
		return nil, 0, err
	}
	plan, _, err := e.Run("EXPLAIN ANALYZE " + query)
	if err != nil {
		return nil, 0, err
	}
	match := bytesRead.FindStringSubmatch(fmt.Sprint(plan))
	if match == nil {
		return nil, 0, fmt.Errorf("the plan counts no bytes: %v", plan)
	}
	bytes, err = strconv.ParseFloat(match[1], 64)
	return rows, bytes, err
}

func (s *suite) zorder() error {
	source := " AS SELECT * FROM " + dataset.Source(s.dataset.Dir, "lineitem")
	if err := s.addLakesql("lakesql", filepath.Join(s.scratch, "warehouse"), []string{"CREATE TABLE plain" + source, "CREATE TABLE curved" + source}); err != nil {
		return err
	}
	lakesql := s.contenders[0]
	_, elapsed, err := lakesql.Run("CALL rewrite_data_files('curved', 'sort', 'zorder(l_partkey, l_shipdate)', map('rewrite-all', 'true'))")
	if err != nil {
		return err
	}
	fmt.Printf("\nMiB that a filter on lineitem reads, before and after zorder(l_partkey, l_shipdate), which took %.1f s\n", elapsed.Seconds())
	worst := 0.0
	for _, condition := range []string{
		"l_partkey = 1234", "l_partkey BETWEEN 500 AND 520", "l_shipdate = '1995-06-17'", "l_shipdate BETWEEN '1997-03-01' AND '1997-03-14'",
	} {
		want, before, beforeErr := probe(lakesql, fingerprint+"plain WHERE "+condition)
		got, after, afterErr := probe(lakesql, fingerprint+"curved WHERE "+condition)
		if err := errors.Join(beforeErr, afterErr, answer.Check(got, want)); err != nil {
			return err
		}
		fmt.Printf("%-50s%8.1f%8.1f%7.2fx\n", condition, before/(1<<20), after/(1<<20), after/before)
		worst = max(worst, after/before)
	}
	fmt.Printf("Target, at most a fifth of the bytes: %.2fx, %s\n", worst, verdict(worst <= 0.2))
	return nil
}
