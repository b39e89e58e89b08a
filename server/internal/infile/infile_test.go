package infile

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func readAll(text string, format Format) (rows [][]Field, err error) {
	for reader := NewReader(strings.NewReader(text), format); ; {
		row, err := reader.Read(nil)
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
}

func TestLongSeparatorsAndLineStarts(t *testing.T) {
	format := Format{FieldEnd: "||", LineStart: ">", LineEnd: "\r\n", Quote: `"`, Escape: `\`}
	rows, err := readAll("noise>a|b||\"x||\"\"y\"\r\nskipped\r\n>\\N||\"NULL\"||NULL", format)
	require.NoError(t, err)
	require.Equal(t, [][]Field{{{Text: "a|b"}, {Text: `x||"y`}}, {{Null: true}, {Text: "NULL"}, {Null: true}}}, rows)
	_, err = readAll(`>"open`, format)
	require.ErrorContains(t, err, "inside a quoted field")
}

func FuzzEscapedFieldComesBack(f *testing.F) {
	f.Add("a\tb\n\\N")
	f.Fuzz(func(t *testing.T, text string) {
		escaped := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`).Replace(text)
		rows, err := readAll("1\t"+escaped+"\n", DefaultFormat)
		require.NoError(t, err)
		require.Equal(t, [][]Field{{{Text: "1"}, {Text: text}}}, rows)
		rows, _ = readAll(text, Format{FieldEnd: ",", LineEnd: "\n", Quote: `"`, Escape: `"`})
		require.LessOrEqual(t, len(rows), len(text))
	})
}
