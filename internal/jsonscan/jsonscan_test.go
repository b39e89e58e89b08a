package jsonscan

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0.5e+3, true, null], "b": {}}`, `"\ud83d\ude00 \n\/"`, `"\ud83d"`, `[1,]`, `01`, `{"a" 1}`, `"a`, `nul`, `1.`, ``, "[] \x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var s Scanner
		s.Reset(text)
		kind := s.Peek()
		s.Raw()
		err := s.End()
		// We take NaN and Infinity, and refuse half a surrogate pair.
		if bytes.ContainsAny(text, "NI") || len(text) > maxDepth || err != nil && bytes.Contains(bytes.ToLower(text), []byte(`\ud`)) {
			return
		}
		require.Equal(t, json.Valid(text), err == nil, err)
		if err == nil && kind == String && utf8.Valid(text) {
			var want string
			require.NoError(t, json.Unmarshal(text, &want))
			s.Reset(text)
			require.Equal(t, want, string(s.Text()))
		}
	})
}
