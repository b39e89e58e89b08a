// Package paimon has Paimon's Java library write TPC-H's lineitem as the append table
// "appended", and as "keyed" and "partial", whose one bucket has five runs that overlap.
package paimon

import (
	_ "embed" // For the Java side.
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"lakesql/bench/internal/dataset"
)

//go:embed Lineitem.java
var program []byte

// Ensure returns the folder that holds the tables of a TPC-H data set, and writes them if it is absent.
func Ensure(tools, tpchDir string) (string, error) {
	warehouse := tpchDir + "-paimon"
	return filepath.Join(warehouse, "bench.db"), dataset.Once(warehouse, func(staging string) error {
		source := filepath.Join(staging, "Lineitem.java")
		if err := os.WriteFile(source, program, 0o644); err != nil {
			return err
		}
		// Paimon takes Hadoop's classes from Spark.
		const sparkJars = "python/lib/*/site-packages/pyspark/jars/"
		var classPath []string
		for _, pattern := range []string{"jars/paimon-bundle-*", sparkJars + "hadoop-client-*", sparkJars + "slf4j-api-*"} {
			jars, err := filepath.Glob(filepath.Join(tools, pattern))
			if err != nil {
				return err
			}
			classPath = append(classPath, jars...)
		}
		java := exec.Command("java", "-Xmx4g", "-cp", strings.Join(classPath, string(os.PathListSeparator)), source, dataset.TableFile(tpchDir, "lineitem"), staging)
		if output, err := java.CombinedOutput(); err != nil {
			return fmt.Errorf("write the Paimon tables: %w\n%s", err, output)
		}
		return nil
	})
}
