package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakesql/catalog"
)

func TestAFileAgesByTheLatestDayInItsPath(t *testing.T) {
	for path, want := range map[string]string{
		"2024-01-31/a": "2024-02-01", "raw/dt=20240131/a": "2024-02-01", "2024/01/31/23/a": "2024-02-01", "year=2024/month=01/day=31/a": "2024-02-01",
		"user=20010203/dt=2024-01-31/a": "2024-02-01", "dt=2024-01-31/born=1980-01-01/a": "2024-02-01", "user=99999999/2024-01-31/a": "2024-02-01",
		"user=10010203/a": "", "batch=2001/shard=01/part=02/a": "", "2001/0102/a": "", "a/2024-01-31": "", "v2024-01-31/a": "",
	} {
		got := ""
		if end, hasEnd := (&Policy{zone: time.UTC}).FileEnd(catalog.FilesetFile{Path: path}); hasEnd {
			got = end.Format(time.DateOnly)
		}
		require.Equal(t, want, got, path)
	}
}
