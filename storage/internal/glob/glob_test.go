package glob

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"*.parquet", "a.parquet .parquet", "a/b.parquet a.parquet.crc"},
		{"p?", "p1 pż", "p p12 p/"},
		{"[a-c][!0-9]", "ax cż", "dx a1"},
		{"[*]", "*", "a"},
		{`a\*`, `a\b`, "a*"},
		{"{a,b/c}/x", "a/x b/c/x", "b/x"},
		{"{a,{b,c}d,}x", "ax bdx cdx x", "bx"},
		{"{a", "{a", "a"},
		{"**", "a a/b/c", ""},
		{"**/x", "x a/x a/b/x", "ax a/y"},
		{"a/**/**/x", "a/x a/b/c/x", "b/x"},
		{"a/**", "a/x a/b/c", "a b/x"},
		{"**.csv", "a.csv d/a.csv", "a.tsv"},
	} {
		pattern, err := Compile(c.pattern)
		require.NoError(t, err)
		for name := range strings.FieldsSeq(c.matches) {
			require.True(t, pattern.Matches(name), "%s on %s", c.pattern, name)
		}
		for name := range strings.FieldsSeq(c.misses) {
			require.False(t, pattern.Matches(name), "%s on %s", c.pattern, name)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, pattern := range []string{"[a", "x[]", strings.Repeat("{a,b}", 20)} {
		_, err := Compile(pattern)
		require.Error(t, err, pattern)
	}
}

// FuzzPruning demands that no shortcut of a listing loses a match.
func FuzzPruning(f *testing.F) {
	f.Add("a/**/{b,c}*/?", "a/x/y/cd/e")
	f.Add("y=20[0-9][0-9]/*", "y=2024/f")
	f.Fuzz(func(t *testing.T, text, name string) {
		pattern, err := Compile(text)
		if err != nil || !pattern.Matches(name) {
			return
		}
		require.True(t, strings.HasPrefix(name, pattern.Prefix()))
		for i := range len(name) {
			if name[i] == '/' {
				require.False(t, pattern.Flat())
				require.True(t, pattern.MayHold(name[:i]))
			}
		}
	})
}
