package compact

import (
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/internal/lake"
	"lakesql/internal/transform"
	"lakesql/internal/types"
)

// Whatever is accepted names real columns, under transforms that they can take.
func FuzzParseOrder(f *testing.F) {
	for _, seed := range []string{"a desc nulls first, `b``c`", "zorder(a, d)", "bucket(4, a), days(d) DESC", "truncate(", "zorder()", ""} {
		f.Add(seed)
	}
	columns := []lake.Column{{Name: "a", Type: types.Int32Type}, {Name: "b`c", Type: types.StringType}, {Name: "d", Type: types.DateType}}
	f.Fuzz(func(t *testing.T, text string) {
		order, err := ParseOrder(text, columns)
		require.Equal(t, err == nil, (order.Fields == nil) != (order.Curve == nil))
		for _, field := range order.Fields {
			require.NoError(t, transform.Check(field.Transform, columns[field.Column]))
		}
		require.Subset(t, []int{0, 1, 2}, order.Curve)
	})
}
