// Package wire parses HTTP/1.1 responses without doing any I/O itself.
//
// The parser says where the next bytes belong, and is then told how many came.
// In a body that place is the sink's own buffer, so a body isn't copied.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
)

const (
	// Small, since any body that arrives with the head must be copied.
	scratchBytes = 4096
	maxHeadBytes = 64 << 10
)

// ErrMalformed means that the peer doesn't speak HTTP/1.1.
var ErrMalformed = errors.New("the reply is not valid HTTP")

// Sink takes one response.
type Sink interface {
	// Head comes first. An error ends the exchange.
	Head(response *http.Response) error
	// Buffer returns where the next bytes of the body go, or nothing if no more are wanted.
	Buffer() []byte
	// Advance says that n bytes were put at the start of Buffer.
	Advance(n int)
}

type state uint8

const (
	inHead state = iota
	inBody
	inBodyUntilClose
	inChunkSize
	inChunk
	inChunkEnd
	inTrailer
	finished
)

// Parser reads one response after each Reset.
type Parser struct {
	sink      Sink
	state     state
	remaining int64  // of the body or the chunk
	text      []byte // the head so far, or an unfinished line
	lineStart int    // in text
	textBytes int    // since the last byte of the body
	began     bool
	keepAlive bool
	reader    bufio.Reader
	scratch   [scratchBytes]byte
}

// Reset prepares for a response that goes to sink.
func (p *Parser) Reset(sink Sink) {
	p.sink, p.state, p.began, p.keepAlive = sink, inHead, false, false
	p.text, p.lineStart, p.textBytes = p.text[:0], 0, 0
}

// Began reports whether any byte has arrived.
func (p *Parser) Began() bool { return p.began }

// Finished reports that the response has ended, or that the sink has had enough.
func (p *Parser) Finished() bool { return p.state == finished }

// Reusable reports whether the connection can carry another request.
func (p *Parser) Reusable() bool { return p.state == finished && p.keepAlive }

func (p *Parser) inData() bool {
	return p.state == inBody || p.state == inChunk || p.state == inBodyUntilClose
}

// Space returns where the next bytes go, and whether the peer owes enough to fill it.
func (p *Parser) Space() (buffer []byte, owed bool) {
	if !p.inData() {
		return p.scratch[:], false
	}
	buffer = p.sink.Buffer()
	return buffer[:min(int64(len(buffer)), p.remaining)], p.state != inBodyUntilClose
}

// Owed returns how many bytes of data the peer has yet to send for certain.
func (p *Parser) Owed() int64 {
	if p.state != inBody && p.state != inChunk {
		return 0
	}
	return p.remaining
}

// Advance takes the n bytes that were put at the start of Space.
func (p *Parser) Advance(n int) error {
	p.began = p.began || n > 0
	if p.inData() {
		p.advanceData(n)
		return nil
	}
	return p.Take(p.scratch[:n])
}

// Take is Advance for bytes that lie elsewhere.
func (p *Parser) Take(input []byte) error {
	for len(input) > 0 {
		p.began = true
		switch {
		case p.state == finished:
			p.keepAlive = false // the peer sent more than it announced
			return nil
		case p.inData():
			buffer, _ := p.Space()
			copied := copy(buffer, input)
			input = input[copied:]
			p.advanceData(copied)
		default:
			var err error
			if input, err = p.advanceText(input); err != nil {
				return err
			}
		}
	}
	return nil
}

// End takes the end of the connection.
func (p *Parser) End() error {
	if p.state != inBodyUntilClose && p.state != finished {
		return io.ErrUnexpectedEOF
	}
	p.state, p.keepAlive = finished, false
	return nil
}

func (p *Parser) advanceData(n int) {
	p.sink.Advance(n)
	p.textBytes = 0
	p.expectData(p.state, p.remaining-int64(n))
}

func (p *Parser) expectData(kind state, remaining int64) {
	p.state, p.remaining = kind, remaining
	switch {
	case remaining == 0 && kind == inChunk:
		p.state = inChunkEnd
	case remaining == 0:
		p.state = finished
	case len(p.sink.Buffer()) == 0:
		p.state, p.keepAlive = finished, false
	}
}

// advanceText takes at most one line, and returns the rest of the input.
func (p *Parser) advanceText(input []byte) (rest []byte, err error) {
	part, rest, complete := bytes.Cut(input, []byte("\n"))
	p.text = append(p.text, input[:len(input)-len(rest)]...)
	if p.textBytes += len(part) + 1; p.textBytes > 2*maxHeadBytes || len(p.text) > maxHeadBytes {
		return nil, ErrMalformed
	}
	if p.state == inHead && !bytes.HasPrefix([]byte("HTTP/1."), p.text[:min(len(p.text), 7)]) {
		return nil, ErrMalformed
	}
	if !complete {
		return nil, nil
	}
	line := bytes.TrimRight(p.text[p.lineStart:], "\r\n")
	if p.state == inHead && len(line) > 0 {
		p.lineStart = len(p.text)
		return rest, nil
	}
	err = p.takeLine(line)
	p.text, p.lineStart = p.text[:0], 0
	return rest, err
}

func (p *Parser) takeLine(line []byte) error {
	switch p.state {
	case inHead:
		return p.takeHead()
	case inChunkSize:
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
		if err != nil {
			return ErrMalformed
		}
		if p.state = inTrailer; size > 0 {
			p.expectData(inChunk, int64(size))
		}
	case inChunkEnd:
		if len(line) > 0 {
			return ErrMalformed
		}
		p.state = inChunkSize
	default:
		if len(line) == 0 {
			p.state = finished
		}
	}
	return nil
}

func (p *Parser) takeHead() error {
	p.reader.Reset(bytes.NewReader(p.text))
	response, err := http.ReadResponse(&p.reader, nil)
	if err != nil {
		return ErrMalformed
	}
	if response.StatusCode/100 == 1 {
		return nil // the real head follows
	}
	if err := p.sink.Head(response); err != nil {
		return err
	}
	p.keepAlive = !response.Close
	switch {
	case response.Body == http.NoBody:
		p.state = finished
	case len(response.TransferEncoding) > 0:
		p.state = inChunkSize
	case response.ContentLength >= 0:
		p.expectData(inBody, response.ContentLength)
	default:
		p.expectData(inBodyUntilClose, math.MaxInt64)
	}
	return nil
}
