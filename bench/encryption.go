package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lakesql/bench/internal/dataset"
	"lakesql/bench/internal/engine"
)

// encryption compares the CPU time of whole processes that scan one uncompressed
// column, so that little but moving the bytes counts.
func (s *suite) encryption() error {
	const scans = 10
	key, certificate := filepath.Join(s.scratch, "key"), filepath.Join(s.scratch, "certificate.pem")
	create := []string{"CREATE TABLE t TBLPROPERTIES ('write.parquet.compression-codec' = 'uncompressed') AS SELECT l_comment FROM " +
		dataset.Source(s.dataset.Dir, "lineitem")}
	if err := errors.Join(os.WriteFile(key, []byte(strings.Repeat("5a", 32)), 0o600), s.load(filepath.Join(s.scratch, "plain"), create),
		s.load(filepath.Join(s.scratch, "sealed"), create, "--encryption-key-file", key)); err != nil {
		return err
	}
	fmt.Printf("\nCPU ms of a process that scans lineitem's comments %d times, uncompressed, from the modelled S3\n", scans)
	var want []byte
	for _, way := range []struct {
		name, bucket string
		storeFlags   []string
	}{{"HTTP", "plain", nil}, {"HTTPS", "plain", []string{"-tls", certificate}}, {"HTTP, encrypted files", "sealed", nil}} {
		store, err := engine.StartS3(s.s3model, s.scratch, way.storeFlags...)
		if err != nil {
			return err
		}
		s.stores = append(s.stores, store)
		script := strings.Repeat("SELECT SUM(LENGTH(l_comment)) FROM read_parquet('s3://"+way.bucket+"/**/*.parquet');", scans)
		var times []time.Duration
		for range s.repetitions {
			command := exec.Command(s.lakesql, "sql", "--warehouse", filepath.Join(s.scratch, "empty"),
				"--cache-size", "0", "--encryption-key-file", key, "--format", "csv", "-e", script)
			command.Env, command.Stderr = append(os.Environ(), store.Env...), os.Stderr
			got, err := command.Output()
			if err != nil || want != nil && !slices.Equal(got, want) {
				return errors.Join(fmt.Errorf("%s: the answer is wrong", way.name), err)
			}
			want, times = got, append(times, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
		}
		fmt.Printf("%-24s%10.0f\n", way.name, s.typicalMs(times))
	}
	return nil
}
