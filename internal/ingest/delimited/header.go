package delimited

import (
	"slices"
	"strconv"
	"strings"

	"lakesql/internal/ingest/cell"
	"lakesql/internal/ingest/input"
)

// A block of titles and notes is looked for in this many records.
const maxPreamble = 30

// findStart returns the index of the table's first record, after any titles, or -1 if all are empty.
func (s *sample) findStart() int {
	used := s.usedColumns()
	isWide := func(r record) bool {
		filled := r.filled()
		// With two columns, ",value" is a header and "value," a title.
		return 2*filled > used || used == 2 && filled == 1 && r.cells[0].Text == ""
	}
	first := slices.IndexFunc(s.records, isWide)
	if first < 0 {
		return s.firstFilled()
	}
	// A title may be wide by chance. It is then set off from a better header below.
	for at := first + 1; at < min(len(s.records), maxPreamble); at++ {
		r, above := s.records[at], s.records[at-1]
		if !isWide(r) || r.values() > 0 || r.isComment() || len(r.cells) != s.width {
			continue
		}
		allAbove := func(test func(record) bool) bool {
			return !slices.ContainsFunc(s.records[first:at], func(r record) bool { return isWide(r) && !test(r) })
		}
		isNarrower := func(other record) bool { return len(other.cells) < s.width && other.filled() < r.filled() }
		isNoHeader := func(other record) bool { return other.values() > 0 || other.filled() < r.filled() }
		isSetOff := above.filled() == 0
		if s.headsValues(at) && (allAbove(record.isComment) || allAbove(isNarrower) || isSetOff && allAbove(isNoHeader)) ||
			isSetOff && allAbove(isNarrower) {
			return at
		}
		break
	}
	if s.width == 1 {
		return s.findSingleHeader(first)
	}
	return first
}

// findSingleHeader skips a title above one column, which only an empty line and the values below give away.
func (s *sample) findSingleHeader(first int) int {
	for at := first + 2; at < min(len(s.records), maxPreamble) && s.records[at-1].values() == 0; at++ {
		if r := s.records[at]; s.records[at-1].filled() == 0 && !cell.IsMissing(r.cells[0].Text) && r.values() == 0 && s.headsValues(at) {
			return at
		}
	}
	return first
}

func (s *sample) firstFilled() int {
	return slices.IndexFunc(s.records, func(r record) bool { return r.filled() > 0 })
}

// usedColumns returns the most cells that a record of the usual width fills.
func (s *sample) usedColumns() (most int) {
	for _, r := range s.records {
		if len(r.cells) == s.width {
			most = max(most, r.filled())
		}
	}
	return most
}

func (r record) isComment() bool {
	return strings.HasPrefix(r.cells[0].Text, "#") && r.cells[0].Kind != cell.Quoted && len(r.cells[0].Text) > 1
}

// holdsValues reports whether a column has values, and nothing else, below a record.
func (s *sample) holdsValues(below, column int) bool {
	found := false
	for _, r := range s.records[below+1:] {
		if len(r.cells) < s.width || column >= len(r.cells) || cell.IsMissing(r.cells[column].Text) {
			continue
		}
		if found = true; !cell.IsValue(r.cells[column].Text) {
			return false
		}
	}
	return found
}

// headsValues reports whether a record has a word above a column of values.
func (s *sample) headsValues(at int) bool {
	for column, c := range s.records[at].cells {
		if !cell.IsMissing(c.Text) && !cell.IsValue(c.Text) && s.holdsValues(at, column) {
			return true
		}
	}
	return false
}

// checkHeader fails if a record may as well be the first row of a file without a header.
func (s *sample) checkHeader(at int) error {
	r := s.records[at]
	if r.values() == 0 || s.headsValues(at) || r.namesYears() {
		return nil
	}
	value := r.cells[slices.IndexFunc(r.cells, func(c cell.Cell) bool { return cell.IsValue(c.Text) })]
	return input.Errorf(r.line, "the header has the value %.40q, so it may be a row of data; "+
		"pass --no-header if it is, --header if it names the columns, or --skip-lines if the header is further down", value.Text)
}

// checkSecondHeader fails if the record below a header has no value above several columns of values, as a row of units does.
func (s *sample) checkSecondHeader(header int) error {
	at, columns := header+1, 0
	if at >= len(s.records) || s.records[at].values() > 0 || !s.headsValues(at) || s.records[at].repeats(s.records[header]) {
		return nil
	}
	for column := range s.width {
		if s.holdsValues(at, column) {
			columns++
		}
	}
	if columns < 2 {
		return nil
	}
	return input.Errorf(s.records[at].line, "this looks like a second row of the header, such as one of units; "+
		"pass --header-rows 2 to leave it out, or --header-rows 1 to load it")
}

func (r record) repeats(other record) bool {
	return slices.EqualFunc(r.cells, other.cells, func(a, b cell.Cell) bool { return a.Text == b.Text })
}

// namesYears reports whether the record's values are two or more years in a row.
func (r record) namesYears() bool {
	var years []int
	for _, c := range r.cells {
		if year, err := strconv.Atoi(c.Text); err == nil && year > 1800 && year < 2200 && (years == nil || year == years[len(years)-1]+1) {
			years = append(years, year)
		}
	}
	return len(years) > 1 && len(years) == r.values()
}
