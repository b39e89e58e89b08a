package engine

import (
	_ "embed" // For the Python side.
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
)

//go:embed others.py
var othersScript string

// Others names the engines that StartOther knows.
var Others = []string{"DataFusion", "chdb"}

// StartOther starts one of Others from a Python environment, with a table for each folder of Parquet files.
func StartOther(environment, name string, folders []string) (Engine, error) {
	process, err := startChild(python(environment, append([]string{name}, folders...)...))
	if err != nil {
		return nil, err
	}
	e := pythonEngine{process}
	if _, _, err := e.Run("SELECT 1"); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", name, err), e.Close())
	}
	return e, nil
}

// RewriteWithPyarrow copies a Parquet file with pyarrow's default settings, in row groups of so many rows.
func RewriteWithPyarrow(environment, from, to string, groupRows int) error {
	if output, err := python(environment, "rewrite", from, to, strconv.Itoa(groupRows)).CombinedOutput(); err != nil {
		return fmt.Errorf("pyarrow: %w\n%s", err, output)
	}
	return nil
}

func python(environment string, arguments ...string) *exec.Cmd {
	return exec.Command(filepath.Join(environment, "bin", "python"), append([]string{"-c", othersScript}, arguments...)...)
}
