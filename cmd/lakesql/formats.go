package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"lakesql/server"
)

// format prints all rows of a result, in constant memory.
type format func(out io.Writer, result *server.Result) error

var formats = map[string]format{
	"table": printTable,
	"csv":   delimited(',', "", appendCSV),
	"tsv":   delimited('\t', `\N`, appendTSV),
	"json":  printJSON,
}

// eachRow writes what appendRow makes of each row.
func eachRow(out io.Writer, result *server.Result, appendRow func(text []byte, row int) []byte) error {
	var text []byte
	for result.Next() {
		text = text[:0]
		for row := range result.Len() {
			text = appendRow(text, row)
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return nil
}

// appendCell appends a value that isn't NULL. Bytes print in hexadecimal, as the mysql client shows them.
func appendCell(text []byte, result *server.Result, row, column int) []byte {
	if result.Columns()[column].Class == server.Binary {
		return hex.AppendEncode(append(text, "0x"...), result.AppendText(nil, row, column))
	}
	return result.AppendText(text, row, column)
}

func delimited(separator byte, null string, appendField func(text, field []byte) []byte) format {
	return func(out io.Writer, result *server.Result) error {
		var header, field []byte
		for _, column := range result.Columns() {
			header = append(appendField(header, []byte(column.Name)), separator)
		}
		header[len(header)-1] = '\n'
		if _, err := out.Write(header); err != nil {
			return err
		}
		return eachRow(out, result, func(text []byte, row int) []byte {
			for column := range result.Columns() {
				if result.IsNull(row, column) {
					text = append(text, null...)
				} else {
					field = appendCell(field[:0], result, row, column)
					text = appendField(text, field)
				}
				text = append(text, separator)
			}
			text[len(text)-1] = '\n'
			return text
		})
	}
}

// appendCSV quotes an empty string, which encoding/csv can't: that tells it from NULL.
func appendCSV(text, field []byte) []byte {
	if len(field) > 0 && !bytes.ContainsAny(field, ",\"\r\n") {
		return append(text, field...)
	}
	text = append(append(text, '"'), bytes.ReplaceAll(field, []byte(`"`), []byte(`""`))...)
	return append(text, '"')
}

func appendTSV(text, field []byte) []byte {
	for _, c := range field {
		if i := strings.IndexByte("\t\n\r\x00\\", c); i >= 0 {
			text = append(text, '\\', `tnr0\`[i])
		} else {
			text = append(text, c)
		}
	}
	return text
}

// printJSON prints JSON Lines: an object for each row.
func printJSON(out io.Writer, result *server.Result) error {
	var keys [][]byte
	for _, column := range result.Columns() {
		keys = append(keys, append(appendJSONString(nil, []byte(column.Name)), ':'))
	}
	var field []byte
	return eachRow(out, result, func(text []byte, row int) []byte {
		text = append(text, '{')
		for i, column := range result.Columns() {
			text = append(text, keys[i]...)
			if result.IsNull(row, i) {
				text = append(text, "null,"...)
				continue
			}
			field = result.AppendText(field[:0], row, i)
			switch {
			case column.Class == server.Binary:
				text = append(base64.StdEncoding.AppendEncode(append(text, '"'), field), '"')
			case (column.Class == server.Number || column.Class == server.JSON) && json.Valid(field): // NaN is not
				text = append(text, field...)
			default:
				text = appendJSONString(text, field)
			}
			text = append(text, ',')
		}
		return append(text[:len(text)-1], "}\n"...)
	})
}

func appendJSONString(text, s []byte) []byte {
	text = append(text, '"')
	for _, r := range string(s) {
		if i := strings.IndexRune("\"\\\n\r\t", r); i >= 0 {
			text = append(text, '\\', `"\nrt`[i])
		} else if r < ' ' {
			text = hex.AppendEncode(append(text, `\u00`...), []byte{byte(r)})
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return append(text, '"')
}

// measuredRows is how many rows decide a table's widths. Longer values further down stick out.
const measuredRows = 10_000

// table draws rows as the mysql client does.
type table struct {
	columns []server.Column
	widths  []int
}

func printTable(out io.Writer, result *server.Result) error {
	t := table{columns: result.Columns(), widths: make([]int, len(result.Columns()))}
	rows := [][]string{nil}
	for _, column := range t.columns {
		rows[0] = append(rows[0], column.Name)
	}
	for len(rows) <= measuredRows && result.Next() {
		for row := range result.Len() {
			rows = append(rows, cells(result, row))
		}
	}
	if result.Err() != nil && len(rows) == 1 {
		return nil
	}
	for _, row := range rows {
		for i, cell := range row {
			t.widths[i] = max(t.widths[i], displayWidth(cell))
		}
	}
	text := t.appendRule(t.appendRow(t.appendRule(nil), rows[0], false))
	for _, row := range rows[1:] {
		text = t.appendRow(text, row, true)
	}
	if _, err := out.Write(text); err != nil {
		return err
	}
	err := eachRow(out, result, func(text []byte, row int) []byte { return t.appendRow(text, cells(result, row), true) })
	if err == nil && len(rows) > 1 {
		_, err = out.Write(t.appendRule(nil))
	}
	return err
}

func cells(result *server.Result, row int) []string {
	cells := make([]string, len(result.Columns()))
	for i := range cells {
		if cells[i] = "NULL"; !result.IsNull(row, i) {
			cells[i] = string(appendCell(nil, result, row, i))
		}
	}
	return cells
}

func (t table) appendRule(text []byte) []byte {
	for _, width := range t.widths {
		text = append(append(text, '+'), strings.Repeat("-", width+2)...)
	}
	return append(text, "+\n"...)
}

func (t table) appendRow(text []byte, cells []string, alignNumbers bool) []byte {
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(t.widths[i]-displayWidth(cell), 0))
		if alignNumbers && t.columns[i].Class == server.Number {
			cell, padding = padding, cell
		}
		text = append(text, "| "+cell+padding+" "...)
	}
	return append(text, "|\n"...)
}

// displayWidth returns how many cells of a terminal the longest line of s takes.
func displayWidth(s string) (longest int) {
	cells := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\n':
			cells = 0
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		case !unicode.Is(unicode.Mn, r):
			cells++
		}
		longest = max(longest, cells)
	}
	return longest
}
