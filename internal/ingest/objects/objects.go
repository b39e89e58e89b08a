// Package objects reads JSON objects as rows: one on each line, spread over
// several lines, or as the elements of one array.
//
// Each key is a column, in the order of first appearance. Numbers keep their
// digits, and an array or an object inside a row stays JSON text.
package objects

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"lakesql/internal/ingest/cell"
	"lakesql/internal/ingest/input"
	"lakesql/internal/jsonscan"
	"lakesql/internal/jsontext"
)

// maxKeys stops a file whose keys are data, which would take a column for each row.
const maxKeys = 10_000

var opening = regexp.MustCompile(`^\s*(\[\s*(\]\s*$|\{)|\{\s*["'}]|\{\s*\w+\s*:)`)

// Recognize reports whether the text that comes next starts as JSON objects do, perhaps below a line or two of something else.
func Recognize(lines *input.Lines) (bool, error) {
	top, _, err := lines.Peek(100)
	var starts []string
	for _, line := range top {
		if trimmed := strings.TrimSpace(line.Text); trimmed != "" && !isComment(trimmed) {
			starts = append(starts, trimmed[:min(len(trimmed), 100)])
		}
	}
	// Below a line with delimiters or quotes, an object is a cell.
	for i := 0; i < min(len(starts), 3) && (i == 0 || !strings.ContainsAny(starts[i-1], "\",;\t|")); i++ {
		if opening.MatchString(strings.Join(starts[i:], "")) {
			return true, err
		}
	}
	return false, err
}

func isComment(line string) bool {
	return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "# ")
}

// Reader returns the rows of one file.
type Reader struct {
	lines *input.Lines
	// line holds what is left of the current line.
	line    input.Line
	inArray bool

	object  []byte
	scanner jsonscan.Scanner
	names   []string
	columns map[string]int
	cells   []cell.Cell
	given   []bool
}

// NewReader returns a reader that has read nothing yet.
func NewReader(lines *input.Lines) *Reader { return &Reader{lines: lines, columns: map[string]int{}} }

// Names returns the keys that the rows so far had.
func (r *Reader) Names() []string { return r.names }

// Delimiter returns the comma: JSON hints at no locale with decimal commas.
func (r *Reader) Delimiter() byte { return ',' }

// Next returns a cell for each name, valid until the next call, and the row's line. At the end it returns io.EOF.
func (r *Reader) Next() ([]cell.Cell, int, error) {
	if err := r.findObject(); err != nil {
		return nil, 0, err
	}
	line := r.line.Number
	if err := r.cutObject(); err != nil {
		return nil, 0, err
	}
	if err := r.parseObject(); err != nil {
		return nil, 0, input.Errorf(line, "%w", err)
	}
	return r.cells, line, nil
}

// findObject moves to the next opening brace.
func (r *Reader) findObject() error {
	for {
		switch r.line.Text = strings.TrimLeft(r.line.Text, " \t,"); {
		case r.line.Text == "" || isComment(r.line.Text):
			last := r.line.Number
			var err error
			if r.line, err = r.lines.Next(); errors.Is(err, io.EOF) && r.inArray {
				return input.Errorf(last, "the array is never closed, so the file may have been cut short")
			} else if err != nil {
				return err
			}
		case r.line.Text[0] == '{':
			return nil
		case r.line.Text[0] == '[' && !r.inArray, r.line.Text[0] == ']' && r.inArray:
			r.inArray, r.line.Text = !r.inArray, r.line.Text[1:]
		default:
			return input.Errorf(r.line.Number, "each row must be a JSON object, but this is %.20q; if the file isn't JSON, pass --input-format csv", r.line.Text)
		}
	}
}

// cutObject collects text up to the matching brace. Where that can't come, it
// stops early and leaves the complaint to the parser.
func (r *Reader) cutObject() (err error) {
	r.object = r.object[:0]
	for depth := 0; ; {
		text, inString := r.line.Text, false
		for at := 0; at < len(text); at++ {
			switch b := text[at]; {
			case b == '"':
				inString = !inString
			case inString && b == '\\':
				at++
			case inString:
			case b == '{':
				depth++
			case b == '}':
				if depth--; depth == 0 {
					r.object, r.line.Text = append(r.object, text[:at+1]...), text[at+1:]
					return nil
				}
			}
		}
		if r.object = append(append(r.object, text...), ' '); inString || len(r.object) > input.MaxRecordBytes {
			return nil
		}
		if r.line, err = r.lines.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *Reader) parseObject() error {
	clear(r.cells)
	clear(r.given)
	s := &r.scanner
	s.Reset(r.object)
	for i := 0; s.More(jsonscan.Object, i); i++ {
		key := s.Key()
		if s.Err() != nil {
			break
		}
		column, known := r.columns[string(key)]
		if !known {
			if column = len(r.names); column == maxKeys {
				return fmt.Errorf("the objects have more than %d different keys, and each key would be a column", maxKeys)
			}
			r.columns[string(key)] = column
			r.names, r.cells, r.given = append(r.names, string(key)), append(r.cells, cell.Cell{}), append(r.given, false)
		}
		if r.given[column] {
			return fmt.Errorf("the object has the key %.40q twice", key)
		}
		r.cells[column], r.given[column] = r.parseValue(), true
	}
	if err := s.End(); err != nil {
		return fmt.Errorf("the object isn't valid JSON: %w", err)
	}
	return nil
}

func (r *Reader) parseValue() cell.Cell {
	kind := r.scanner.Peek()
	if kind == jsonscan.String {
		return cell.Cell{Text: string(r.scanner.Text()), Kind: cell.JSONString}
	}
	raw := r.scanner.Raw()
	switch kind {
	case jsonscan.Bool, jsonscan.Number:
		return cell.Cell{Text: string(raw), Kind: cell.Canonical}
	case jsonscan.Array, jsonscan.Object:
		// What Python writes for NaN isn't JSON, and stays as it is.
		if spaced, err := jsontext.Normalize(raw); err == nil {
			raw = spaced
		}
		return cell.Cell{Text: string(raw), Kind: cell.Verbatim}
	}
	return cell.Cell{}
}
