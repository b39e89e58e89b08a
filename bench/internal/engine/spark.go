package engine

import (
	_ "embed" // For the Python side.
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

//go:embed spark.py
var sparkScript string

// StartSpark starts a local Spark with the Iceberg runtime, on the embedded catalog of a local warehouse.
func StartSpark(tools, warehouse string) (Engine, error) {
	process, err := startChild(exec.Command(filepath.Join(tools, "python", "bin", "python"), "-c", sparkScript, tools, warehouse))
	if err != nil {
		return nil, err
	}
	e := pythonEngine{process}
	if _, _, err := e.Run("SELECT 1"); err != nil {
		return nil, errors.Join(fmt.Errorf("start Spark: %w", err), e.Close())
	}
	return e, nil
}
