package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const divider = "----"

var (
	typeString    = regexp.MustCompile(`^[ITR]+$`)
	fixtureHeader = regexp.MustCompile(`^([^\s(]+)\s*(?:\((.+)\))?\s*(?:rowgroup=([1-9]\d{0,8}))?$`)
	sortModes     = map[string]SortMode{"nosort": NoSort, "rowsort": RowSort, "valuesort": ValueSort}
)

// Parse reads a file's text. An error starts with the number of the line at fault.
func Parse(text string) (*Script, error) {
	s := &Script{lines: strings.Split(text, "\n")}
	for i, line := range s.lines {
		s.lines[i] = strings.TrimRight(line, "\r")
	}
	var record Record
	for i := 0; i < len(s.lines); i++ {
		keyword, rest := cutWord(s.lines[i])
		switch {
		case keyword == "" || keyword[0] == '#':
		case keyword == "onlyif" && rest != "":
			name, _ := cutWord(rest)
			record.OnlyIf = append(record.OnlyIf, name)
		case keyword == "skipif" && rest != "":
			name, _ := cutWord(rest)
			record.SkipIf = append(record.SkipIf, name)
		case keyword == "reference" && rest == "mysql":
			s.PlainMySQL = true
		case keyword == "configurations" && rest != "":
			s.Configurations = strings.Fields(rest)
		default:
			record.Line = i + 1
			if err := errors.Join(record.parseHeader(keyword, rest), record.parseBody(s.lines)); err != nil {
				return nil, fmt.Errorf("%d: %w", i+1, err)
			}
			s.Records = append(s.Records, record)
			i, record = record.end-1, Record{}
		}
	}
	return s, nil
}

func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], strings.TrimSpace(line[end:])
	}
	return line, ""
}

func (r *Record) parseHeader(keyword, rest string) (err error) {
	word, argument := cutWord(rest)
	switch {
	case (keyword == "statement" || keyword == "query") && word == "error":
		r.parseFailure(argument)
	case keyword == "statement" && word == "ok":
		r.Kind, r.Count = Statement, -1
	case keyword == "statement" && word == "count":
		r.Kind = Statement
		r.Count, err = parseCount(argument)
	case keyword == "query":
		err = r.parseQuery(strings.Fields(rest))
	case keyword == "parquet":
		err = r.parseFixture(Parquet, rest)
	case keyword == "table":
		err = r.parseFixture(Table, rest)
	case keyword == "file" && rest != "":
		r.Kind, r.Name = File, rest
	case keyword == "connection" && rest != "":
		r.Kind, r.Name = Connection, rest
	case keyword == "hash-threshold":
		r.Kind = HashThreshold
		r.Count, err = parseCount(word)
	case keyword == "halt":
		r.Kind = Halt
	default:
		r.Kind = Halt // It has no body to complain about as well.
		err = fmt.Errorf("unknown record %q", strings.TrimSpace(keyword+" "+rest))
	}
	return err
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return 0, fmt.Errorf("%q is not a count", text)
	}
	return count, nil
}

func (r *Record) parseFailure(argument string) {
	r.Kind, r.ErrorText = Failure, argument
	word, text := cutWord(argument)
	if number, err := strconv.Atoi(word); err == nil && number > 0 {
		r.ErrorNumber, r.ErrorText = number, text
	}
}

func (r *Record) parseQuery(words []string) error {
	r.Kind = Query
	if len(words) > 0 && typeString.MatchString(words[0]) {
		r.Types, words = words[0], words[1:]
	}
	options := map[string]*bool{
		"names": &r.Options.Names, "types": &r.Options.Types,
		"approx": &r.Options.Approx, "contains": &r.Options.Contains,
	}
	for _, word := range words {
		mode, isMode := sortModes[word]
		switch classic := r.Types != ""; {
		case isMode && (classic || mode != ValueSort):
			r.Sort = mode
		case classic && r.Label == "":
			r.Label = word
		case !classic && options[word] != nil:
			*options[word] = true
		default:
			return fmt.Errorf("unknown query option %q", word)
		}
	}
	return nil
}

func (r *Record) parseFixture(kind Kind, rest string) error {
	r.Kind = kind
	parts := fixtureHeader.FindStringSubmatch(rest)
	if parts == nil {
		return errors.New("want NAME [(column TYPE, ...)] [rowgroup=ROWS]")
	}
	r.Name, r.Columns = parts[1], parts[2]
	r.Count, _ = strconv.Atoi(parts[3]) // Absent is 0.
	return nil
}

func (r *Record) parseBody(lines []string) error {
	r.bodyEnd, r.end = r.Line, r.Line
	if r.Kind == Connection || r.Kind == HashThreshold || r.Kind == Halt {
		return nil
	}
	for r.end < len(lines) && strings.TrimSpace(lines[r.end]) != "" {
		r.end++
	}
	r.bodyEnd = r.end
	if at := slices.Index(lines[r.Line:r.end], divider); at >= 0 && r.Kind != File {
		r.bodyEnd = r.Line + at
		r.Expected = lines[r.bodyEnd+1 : r.end]
	}
	r.Body = lines[r.Line:r.bodyEnd]
	switch {
	case len(r.Expected) > 0 && r.Kind != Query:
		return errors.New("only a query has expected rows")
	case len(r.Body) == 0 && r.Kind != File && r.Columns == "":
		return errors.New("the record has no SQL")
	}
	return nil
}
