package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxRecordBytes bounds a line, and a record of several.
const MaxRecordBytes = 128 << 20

// Line is one line of text, in UTF-8.
type Line struct {
	Number int // from 1
	Text   string
	// End is "\n", "\r\n" or "\r", or empty on an unfinished last line.
	End string
}

// Errorf returns an error about a line.
func Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// Lines reads a text file.
type Lines struct {
	stream  *stream
	scanner *bufio.Scanner
	decoder decoder
	count   int
	ahead   []Line
	// isFenced says that the text was pasted with Markdown's ``` around it.
	isFenced bool
}

// Lines starts reading from the top. An empty encoding is detected. count, if
// not nil, is told of the bytes read from disk.
func (f *File) Lines(encoding string, count func(bytes int64)) (*Lines, error) {
	s, err := f.open(count)
	if err != nil {
		return nil, err
	}
	l := &Lines{stream: s}
	text, err := l.decoder.start(s.Reader, encoding)
	if err != nil {
		s.close()
		return nil, err
	}
	l.scanner = bufio.NewScanner(text)
	l.scanner.Buffer(make([]byte, 64<<10), MaxRecordBytes)
	l.scanner.Split(splitLine)
	return l, nil
}

// Close closes the file.
func (l *Lines) Close() { l.stream.close() }

// GuessedWindows1252 reports whether the text so far wasn't UTF-8.
func (l *Lines) GuessedWindows1252() bool { return l.decoder.state == guessed1252 }

// Next returns the next line, or io.EOF.
func (l *Lines) Next() (Line, error) {
	if len(l.ahead) > 0 {
		line := l.ahead[0]
		l.ahead = l.ahead[1:]
		return line, nil
	}
	return l.read()
}

// Peek returns the lines that come next, up to a count or about a megabyte,
// and whether they are all that is left.
func (l *Lines) Peek(count int) (lines []Line, all bool, err error) {
	for size := 0; len(l.ahead) < count && (size < 1<<20 || len(l.ahead) < 3); {
		line, err := l.read()
		if errors.Is(err, io.EOF) {
			return l.ahead, true, nil
		} else if err != nil {
			return nil, false, err
		}
		l.ahead, size = append(l.ahead, line), size+len(line.Text)
	}
	return l.ahead, false, nil
}

func (l *Lines) read() (Line, error) {
	more := l.scanner.Scan()
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Line{}, Errorf(l.count+1, "the line is longer than %d MiB", MaxRecordBytes>>20)
	case err != nil && l.stream.compressed:
		return Line{}, fmt.Errorf("the compressed data is damaged or cut short: %w", err)
	case err != nil:
		return Line{}, err
	case !more:
		return Line{}, io.EOF
	}
	l.count++
	whole, err := l.decoder.decode(l.scanner.Bytes())
	if err != nil {
		return Line{}, Errorf(l.count, "%w", err)
	}
	// Files that were joined have a byte order mark at each seam.
	whole = strings.TrimLeft(whole, "\ufeff")
	text := strings.TrimSuffix(strings.TrimSuffix(whole, "\n"), "\r")
	line := Line{Number: l.count, Text: text, End: whole[len(text):]}
	if line.End == "" || text == "\x1a" {
		line.Text = strings.TrimSuffix(text, "\x1a") // the end-of-file mark of DOS
	}
	if l.count == 1 && strings.HasPrefix(text, "```") || l.isFenced && text == "```" {
		l.isFenced, line.Text = l.count == 1, ""
	}
	return line, nil
}

// splitLine cuts after LF, CRLF or CR.
func splitLine(data []byte, atEnd bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n') + 1
	searched := data
	if end > 0 {
		searched = data[:end]
	}
	if cr := bytes.IndexByte(searched, '\r'); cr >= 0 && cr+1 < len(data) && data[cr+1] != '\n' {
		end = cr + 1
	}
	if end == 0 && atEnd {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
