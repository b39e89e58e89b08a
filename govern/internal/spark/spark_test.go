package spark

import (
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/internal/lake"
	"lakesql/internal/types"
)

func TestAddresses(t *testing.T) {
	token := map[string]string{"authorization": "Bearer a;b"}
	for text, want := range map[string]address{
		"sc://spark":                               {"spark:15002", false, "lakesql", map[string]string{}},
		"sc://[::1]:1/;user_id=ann;X-Cluster=7":    {"[::1]:1", false, "ann", map[string]string{"x-cluster": "7"}},
		"sc://spark:443/;token=a%3Bb":              {"spark:443", true, "lakesql", token},
		"sc://127.0.0.1/;token=a%3Bb":              {"127.0.0.1:15002", false, "lakesql", token},
		"sc://localhost/;token=a%3Bb;use_ssl=true": {"localhost:15002", true, "lakesql", token},
	} {
		got, err := parseAddress(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"spark:15002", "http://spark", "sc://", "sc://spark/token=hush", "sc://spark;token=hush", "sc://spark/;hush", "sc://spark/;use_ssl=hush"} {
		_, err := New(text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hush")
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("sc://spark:15002/;token=a%3Bb;use_ssl=true")
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := parseAddress(text); err == nil {
			require.NotEmpty(t, a.hostPort)
		}
	})
}

func TestSpelling(t *testing.T) {
	columns := []lake.Column{{Name: "a`b"}, {Name: "at"}}
	condition, err := Condition(lake.Or{
		lake.And{lake.HasPrefix{Column: 0, Prefix: `\' ${env:X}`}, lake.IsNull{Column: 1, Negated: true}},
		lake.Comparison{Column: 1, Op: lake.Less, Value: types.IntValue(types.TimestampType, 1)},
		lake.In{Column: 0, Values: []types.Value{types.DoubleValue(0.5), types.BoolValue(true)}},
	}, columns)
	require.NoError(t, err)
	require.Equal(t, "((startswith(`a``b`, '\\\\\\' \\u0024{env:X}') AND `at` IS NOT NULL) OR `at` < TIMESTAMP_LTZ '1970-01-01 00:00:00.000001Z' "+
		"OR `a``b` IN (CAST('0.5' AS DOUBLE), true))", condition)

	fields := []lake.SortField{{Column: 0, Descending: true}, {Column: 1, Transform: lake.Transform{Kind: lake.Bucket, Parameter: 4}, NullsFirst: true}}
	require.Equal(t, "`a``b` DESC NULLS LAST, bucket(4, `at`) ASC NULLS FIRST", SortOrder(fields, nil, columns))
	require.Equal(t, "zorder(`at`, `a``b`)", SortOrder(nil, []int{1, 0}, columns))
}
