package fileio

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFolderHoldsAnotherUnderAnySpelling(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(root+"/real", 0o755))
	require.NoError(t, os.Symlink("real", root+"/link"))
	for _, c := range []struct {
		outer, inner string
		holds        bool
	}{
		{root + "/link", "file://" + root + "/real/not/yet", true},
		{root + "/real", root + "/link/not/yet", true},
		{root + "/real", root + "/really", false},
		{"s3://lake", "S3A://lake/t/", true},
		{"s3://lake/t", "s3://lake", false},
		{"s3://lake/t", "s3://other/t", false},
		{"s3://lake/t", "gs://lake/t", false},
		{"gs://lake/t", "gcs://lake/t", true},
		{"abfss://lake@me.dfs.core.windows.net/t", "wasbs://lake@me.blob.core.windows.net/t/data", true},
		{"hdfs:///lake", "hdfs://name:9000/lake/t", true},
		{"hdfs://name/lake", "hdfs://NAME:8020//lake/t", true},
		{"hdfs://name/lake", "hdfs://other/lake", false},
		{"hdfs:///lake", "/lake", false},
	} {
		require.Equal(t, c.holds, PlaceOf(c.outer).Holds(PlaceOf(c.inner)), "%s and %s", c.outer, c.inner)
	}
}
