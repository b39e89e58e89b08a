package script

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Row is a row's values as text.
type Row []sql.NullString

// The spellings of the two values that have no text of their own.
const (
	Null  = "NULL"
	Empty = "(empty)"
)

// String spells the row on one line, such that ParseRow gives it back and no two rows look alike.
func (r Row) String() string {
	values := make([]string, len(r))
	for i, value := range r {
		switch text := value.String; {
		case !value.Valid:
			values[i] = Null
		case text == "":
			values[i] = Empty
		case text == Null || text == Empty:
			values[i] = `\` + text
		default:
			values[i] = escape(text)
		}
	}
	return strings.Join(values, " | ")
}

var escapes = map[rune]string{'\\': `\\`, '|': `\|`, '\n': `\n`, '\t': `\t`}

func escape(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); {
		char, size := utf8.DecodeRuneInString(text[i:])
		outerSpace := char == ' ' && (i == 0 || i == len(text)-1)
		switch {
		case escapes[char] != "":
			out.WriteString(escapes[char])
		case outerSpace || char == utf8.RuneError || !unicode.IsPrint(char):
			for _, b := range []byte(text[i : i+size]) {
				fmt.Fprintf(&out, `\x%02x`, b)
			}
		default:
			out.WriteRune(char)
		}
		i += size
	}
	return out.String()
}

// ParseRow reads a line of an inline table. Spaces around a value are padding.
func ParseRow(line string) (Row, error) {
	var row Row
	for start, i := 0, 0; i <= len(line); i++ {
		if i+1 < len(line) && line[i] == '\\' {
			i++
		} else if i == len(line) || line[i] == '|' {
			value, err := parseValue(strings.Trim(line[start:i], " \t"))
			if err != nil {
				return nil, err
			}
			row, start = append(row, value), i+1
		}
	}
	return row, nil
}

func parseValue(text string) (sql.NullString, error) {
	if text == Null || text == Empty {
		return sql.NullString{Valid: text == Empty}, nil
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		char := text[i]
		if char == '\\' && i+1 < len(text) {
			i++
			switch char = text[i]; char {
			case 'n':
				char = '\n'
			case 't':
				char = '\t'
			case 'x':
				code, err := strconv.ParseUint(text[i+1:min(i+3, len(text))], 16, 8)
				if err != nil {
					return sql.NullString{}, fmt.Errorf(`\x without hexadecimal digits in %q`, text)
				}
				char, i = byte(code), i+2
			}
		}
		out = append(out, char)
	}
	return sql.NullString{String: string(out), Valid: true}, nil
}
