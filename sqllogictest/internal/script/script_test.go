package script

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const sample = `# A comment.
reference mysql
hash-threshold 8

skipif mysql # not compatible
query IT rowsort label-1
SELECT 1,
  'a'
----
1
a

statement error 1146 doesn't exist
SELECT * FROM missing

table t (a DECIMAL(5,2), b TEXT) rowgroup=2
1.50 | x

query names
SELECT 2
`

func TestParse(t *testing.T) {
	s, err := Parse(strings.ReplaceAll(sample, "\n", "\r\n"))
	require.NoError(t, err)
	require.True(t, s.PlainMySQL)
	for i := range s.Records {
		s.Records[i].bodyEnd, s.Records[i].end = 0, 0
	}
	require.Equal(t, []Record{
		{Kind: HashThreshold, Line: 3, Count: 8},
		{
			Kind: Query, Line: 6, SkipIf: []string{"mysql"}, Types: "IT", Sort: RowSort, Label: "label-1",
			Body: []string{"SELECT 1,", "  'a'"}, Expected: []string{"1", "a"},
		},
		{Kind: Failure, Line: 13, ErrorNumber: 1146, ErrorText: "doesn't exist", Body: []string{"SELECT * FROM missing"}},
		{Kind: Table, Line: 16, Name: "t", Columns: "a DECIMAL(5,2), b TEXT", Count: 2, Body: []string{"1.50 | x"}},
		{Kind: Query, Line: 19, Options: QueryOptions{Names: true}, Body: []string{"SELECT 2"}},
	}, s.Records)
	require.False(t, s.Records[1].AppliesTo([]string{"mysql"}))
	require.True(t, s.Records[1].AppliesTo([]string{"sqlite"}))
}

func TestMistakesAreErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nqeury\nSELECT 1":               `2: unknown record "qeury"`,
		"query rowsrot\nSELECT 1":         `1: unknown query option "rowsrot"`,
		"statement ok\n\nSELECT 1":        "1: the record has no SQL",
		"statement ok\nSELECT 1\n----\n1": "1: only a query has expected rows",
		"statement count many\nSELECT 1":  `1: "many" is not a count`,
	} {
		_, err := Parse(text)
		require.EqualError(t, err, want)
	}
}

func TestRewrite(t *testing.T) {
	s, err := Parse(sample)
	require.NoError(t, err)
	want := strings.Replace(sample, "1\na\n", "7\n", 1) + "----\n2\n"
	require.Equal(t, want, s.Rewrite(map[int][]string{6: {"7"}, 19: {"2"}}))
}

// Rewriting the results of any file that parses must change nothing else.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		before, err := Parse(text)
		if err != nil {
			return
		}
		results := map[int][]string{}
		for _, record := range before.Records {
			if record.Kind == Query {
				results[record.Line] = []string{"new"}
			}
		}
		after, err := Parse(before.Rewrite(results))
		require.NoError(t, err)
		require.Len(t, after.Records, len(before.Records))
		for i, record := range after.Records {
			require.Equal(t, before.Records[i].Body, record.Body)
			if record.Kind == Query {
				require.Equal(t, []string{"new"}, record.Expected)
			}
		}
	})
}

func FuzzRow(f *testing.F) {
	for _, seed := range []string{"", "NULL", "(empty)", " a|b ", "\\", "é\xff\n\t\x00", `\x`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ParseRow(text) // Must not panic.
		row := Row{{String: text, Valid: true}, {}, {String: text, Valid: true}}
		back, err := ParseRow(row.String())
		require.NoError(t, err)
		require.Equal(t, row, back)
		require.NotContains(t, row.String(), "\n")
	})
}
