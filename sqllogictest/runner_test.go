package sqllogictest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/sqllogictest/internal/runner"
	"lakesql/sqllogictest/internal/script"
)

// A runner that passed everything would leave all the files green, so each way to be wrong is tried.
func TestWrongRecordsFail(t *testing.T) {
	wrong := []string{
		"query\nSELECT 1\n----\n2",
		"query\nSELECT 1\n----",
		"query\nSELECT 'NULL'\n----\nNULL",
		"query\nSELECT 2 UNION ALL SELECT 1 ORDER BY 1 DESC\n----\n1\n2",
		"query\nSELECT missing\n----",
		"query contains\nSELECT 'a b'\n----\nb\na",
		"query contains\nSELECT 'a b'\n----\n!b",
		"query II nosort\nSELECT 1\n----\n1",
		"query I nosort\nSELECT 1\n----\n1 values hashing to 00000000000000000000000000000000",
		"query I nosort label\nSELECT 1\n----\n2",
		"query I nosort label\nSELECT 2\n----\n2",
		"query error\nSELECT 1",
		"query error 1\nSELECT missing",
		"query error other words\nSELECT missing",
		"statement count 7\nSET @a = 1",
	}
	s, err := script.Parse(strings.Join(wrong, "\n\n"))
	require.NoError(t, err)
	report, err := runner.Run(t.Context(), s, embedded(t, configurations()[0]))
	require.NoError(t, err)
	require.Zero(t, report.Passed)
	require.Len(t, report.Failures, len(wrong))
}
