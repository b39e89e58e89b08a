package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"lakesql/internal/ingest/cell"
	"lakesql/internal/ingest/input"
)

// Options override what is otherwise detected.
type Options struct {
	Delimiter, Quote, Escape byte
	NoQuote                  bool
	// Header and NoHeader say whether the table's first row names its columns.
	Header, NoHeader bool
	// HeaderRows is how many rows the header has, of which the first holds the names. 0 means to check that it is one.
	HeaderRows int
	// SkipLines is how many lines precede the table, and SkipFooter how many
	// rows that aren't empty follow it. Nil means to detect them.
	SkipLines, SkipFooter *int
	// PadRows makes the cells NULL that a short row lacks.
	PadRows bool
}

// Reader returns the rows of one file.
type Reader struct {
	options Options
	note    func(message string)
	parser  parser
	names   []string
	header  record
	// needed is how many cells a row must have: unnamed columns at the end may be left out.
	needed int

	// held are records that may turn out to lie below the table, and ready those that didn't.
	held, ready []heldRecord
	emptyRows   int
	row         []cell.Cell
}

type heldRecord struct {
	record
	afterGap bool
}

// NewReader reads up to the first row. It calls note about whatever it leaves out.
func NewReader(lines *input.Lines, options Options, note func(message string)) (*Reader, error) {
	r := &Reader{options: options, note: note}
	for i := 0; options.SkipLines != nil && i < *options.SkipLines; i++ {
		if _, err := lines.Next(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		} else if err != nil {
			break
		}
	}
	top, isWhole, err := lines.Peek(sampleLines)
	if err != nil {
		return nil, err
	}
	if len(top) > 0 {
		if delimiter, ok := declaredDelimiter(top[0].Text); ok {
			options.Delimiter, top = cmp.Or(options.Delimiter, delimiter), top[1:]
		}
	}
	s, err := sniff(top, isWhole, options)
	if err != nil {
		return nil, err
	}
	start, err := r.locateTable(s)
	if err != nil {
		return nil, err
	}
	r.parser = parser{dialect: s.dialect, recordEnd: top[0].End, nextLine: func() (input.Line, error) {
		line, err := lines.Next()
		for err == nil && line.Number < start {
			line, err = lines.Next()
		}
		return line, err
	}}
	if options.NoHeader {
		r.names, r.needed = make([]string, s.width), s.width
		return r, nil
	}
	return r, r.readHeader()
}

// locateTable returns the line that the table starts on.
func (r *Reader) locateTable(s *sample) (int, error) {
	first := s.firstFilled()
	if first < 0 {
		return 0, errors.New("the file is empty")
	}
	start := first
	// Without a header, a row of the full width is data however little it holds.
	if r.options.SkipLines == nil && (!r.options.NoHeader || len(s.records[first].cells) != s.width) {
		start = s.findStart()
	}
	if start > first {
		r.note(fmt.Sprintf("skipped what is above line %d as a title (--skip-lines 0 keeps it)", s.records[start].line))
	}
	var err error
	if !r.options.NoHeader && r.options.HeaderRows == 0 {
		if err = s.checkSecondHeader(start); !r.options.Header {
			err = cmp.Or(s.checkHeader(start), err)
		}
		if err == nil && !r.options.Header && !s.headsValues(start) {
			r.note(fmt.Sprintf("line %d was taken as the header, though it looks like the rows (--no-header loads it)", s.records[start].line))
		}
	}
	return s.records[start].line, err
}

func (r *Reader) readHeader() (err error) {
	if r.header, err = r.parser.next(); err != nil {
		return err
	}
	r.header.cells = slices.Clone(r.header.cells)
	for i, c := range r.header.cells {
		if r.names = append(r.names, c.Text); c.Text != "" {
			r.needed = i + 1
		}
	}
	for row := 1; row < r.options.HeaderRows && err == nil; row++ {
		if _, err = r.parser.next(); errors.Is(err, io.EOF) {
			return errors.New("the file ends inside its header")
		}
	}
	return err
}

// Names returns the header's cells, which may be empty or repeat.
func (r *Reader) Names() []string { return r.names }

// Delimiter returns the byte between cells, or 0 in a file of one column.
func (r *Reader) Delimiter() byte { return r.parser.delimiter }

// Next returns a cell for each name, valid until the next call, and the row's line. At the end it returns io.EOF.
func (r *Reader) Next() ([]cell.Cell, int, error) {
	for len(r.ready) == 0 {
		next, err := r.nextRecord()
		if errors.Is(err, io.EOF) {
			err = r.finish()
		}
		switch {
		case err != nil:
			return nil, 0, err
		case next.cells == nil:
		case len(r.held) == 0 && r.options.SkipFooter == nil && !r.mayBeFooter(next):
			return r.fit(next.record)
		default:
			r.hold(next)
		}
	}
	next := r.ready[0]
	r.ready = r.ready[1:]
	return r.fit(next.record)
}

// nextRecord skips empty rows and repeats of the header.
func (r *Reader) nextRecord() (heldRecord, error) {
	for afterGap := false; ; {
		next, err := r.parser.next()
		switch {
		case err != nil:
			return heldRecord{}, err
		case next.cells[0].Text == "" && next.filled() == 0 && (len(r.names) > 1 || next.cells[0].Kind == cell.Bare):
			if afterGap = true; len(next.cells) == len(r.names) {
				r.emptyRows++
			}
		case r.needed > 1 && next.repeats(r.header):
			r.note(fmt.Sprintf("line %d: skipped a repeat of the header", next.line))
		default:
			return heldRecord{next, afterGap}, nil
		}
	}
}

var (
	totalLabel = regexp.MustCompile(`(?i)^((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal):?$`)
	rowCount   = regexp.MustCompile(`(?i)^\(?\d+ (rows?|row\(s\)|records?)\b`)
)

func (r record) isTotal() bool {
	at := slices.IndexFunc(r.cells, func(c cell.Cell) bool { return c.Text != "" })
	return at >= 0 && len(r.cells[at].Text) <= 12 && r.cells[at].Text[0] > '9' && totalLabel.MatchString(r.cells[at].Text)
}

func (r *Reader) isShort(next record) bool { return len(next.cells) < r.needed && !r.options.PadRows }

// mayBeFooter reports whether a record is a total or a note, should no row follow it.
func (r *Reader) mayBeFooter(next heldRecord) bool {
	if r.needed < 2 {
		return false
	}
	isSetOff := next.afterGap || len(r.held) > 0
	return r.isShort(next.record) || next.isTotal() ||
		isSetOff && next.filled() == 1 && next.cells[0].Text != "" && !cell.IsValue(next.cells[0].Text)
}

func (r *Reader) hold(next heldRecord) {
	keep := 0
	if r.options.SkipFooter != nil {
		keep = *r.options.SkipFooter
	} else if r.mayBeFooter(next) {
		keep = maxPreamble
	}
	next.cells = slices.Clone(next.cells)
	r.held = append(r.held, next)
	released := max(len(r.held)-keep, 0)
	r.ready, r.held = slices.Clone(r.held[:released]), r.held[released:]
}

// finish judges the records at the end of the file, and returns io.EOF if none of them is a row.
func (r *Reader) finish() error {
	if r.emptyRows > 0 {
		r.note(fmt.Sprintf("skipped empty rows: %d", r.emptyRows))
	}
	held := r.held
	r.held, r.emptyRows = nil, 0
	if len(held) == 0 || r.options.SkipFooter != nil {
		return io.EOF
	}
	first := held[0]
	isMarked := first.afterGap || first.isComment() || rowCount.MatchString(first.cells[0].Text)
	if isMarked && !slices.ContainsFunc(held, func(h heldRecord) bool { return len(h.cells) > 1 || cell.IsValue(h.cells[0].Text) }) {
		r.note(fmt.Sprintf("skipped line %d and what follows as a note below the table", first.line))
		return io.EOF
	}
	if r.isShort(first.record) {
		return fmt.Errorf("%w, or --skip-footer %d if the table ends before it", r.shortRowError(first.record), len(held))
	}
	return input.Errorf(first.line, "this looks like a total or a note below the table; pass --skip-footer %d to leave it out, or --skip-footer 0 to load it", len(held))
}

func (r *Reader) shortRowError(next record) error {
	return input.Errorf(next.line, "the row ends after %d of the table's %d columns; pass --pad-rows if its last cells are empty", len(next.cells), r.needed)
}

// fit gives a record the width of the table.
func (r *Reader) fit(next record) ([]cell.Cell, int, error) {
	width := len(r.names)
	switch {
	case r.isShort(next):
		return nil, 0, r.shortRowError(next)
	case len(next.cells) < width:
		r.row = append(append(r.row[:0], next.cells...), make([]cell.Cell, width-len(next.cells))...)
		return r.row, next.line, nil
	case record{cells: next.cells[width:]}.filled() > 0:
		return nil, 0, input.Errorf(next.line, "the row has %d cells, and the table has %d columns; put quotes around cells that hold %q, "+
			"or correct what was detected with --delimiter or --skip-lines", len(next.cells), width, r.parser.delimiter)
	}
	return next.cells[:width], next.line, nil
}
