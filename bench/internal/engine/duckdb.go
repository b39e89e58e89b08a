package engine

import (
	_ "embed" // For the Python side.
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // Registers the driver.

	"lakesql/bench/internal/answer"
)

// DuckDBSettings put DuckDB on lakesql's terms: footers are cached, data isn't. They also keep it from
// downloading extensions.
var DuckDBSettings = []string{
	"SET autoinstall_known_extensions = false",
	"SET enable_external_file_cache = false",
	"SET parquet_metadata_cache = true",
}

// OpenDuckDB2 opens DuckDB 2.0, which is linked into this program, without httpfs.
func OpenDuckDB2() (Engine, error) {
	return openDatabase("duckdb", "", func() error { return nil })
}

//go:embed duckdb_peer.py
var peerScript string

type pythonEngine struct{ *child }

// StartDuckDB1 starts DuckDB 1.5.1, which has httpfs, from its conda environment.
func StartDuckDB1(environment string, env []string) (Engine, error) {
	command := exec.Command(filepath.Join(environment, "bin", "python"), "-c", peerScript)
	command.Env = append(os.Environ(), env...)
	process, err := startChild(command)
	if err != nil {
		return nil, err
	}
	return pythonEngine{process}, nil
}

func (p pythonEngine) Run(statement string) (answer.Rows, time.Duration, error) {
	var reply struct {
		Rows        answer.Rows
		Nanoseconds time.Duration
		Error       string
	}
	if err := p.ask(statement, &reply); err != nil {
		return nil, 0, err
	}
	if reply.Error != "" {
		return nil, 0, errors.New(reply.Error)
	}
	return reply.Rows, reply.Nanoseconds, nil
}
