package wire

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type collector struct {
	status int
	body   []byte // its capacity is all that is wanted
}

func (c *collector) Head(r *http.Response) error { c.status = r.StatusCode; return nil }
func (c *collector) Buffer() []byte              { return c.body[len(c.body):cap(c.body)] }
func (c *collector) Advance(n int)               { c.body = c.body[:len(c.body)+n] }

// parse feeds input at most step bytes at a time, and then ends the connection.
func parse(input string, step, wanted int) (sink *collector, reusable bool, err error) {
	sink = &collector{body: make([]byte, 0, wanted)}
	var p Parser
	for p.Reset(sink); !p.Finished() && err == nil; {
		if input == "" {
			return sink, false, p.End()
		}
		space, _ := p.Space()
		n := copy(space[:min(step, len(space))], input)
		input, err = input[n:], p.Advance(n)
	}
	return sink, p.Reusable(), err
}

const chunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

var cases = []struct {
	input, body string
	reusable    bool
	err         error
}{
	{"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", "hello", true, nil},
	{"HTTP/1.1 200 OK\nContent-Length: 5\nConnection: close\n\nhello", "hello", false, nil},
	{"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", "", true, nil},
	{"HTTP/1.0 200 OK\r\n\r\nhello", "hello", false, nil},
	{"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\nhello, world", "hello, w", false, nil},
	{chunkedHead + "2;x=y\r\nhe\r\n6\r\nllo, w\r\n0\r\nTrailer: t\r\n\r\n", "hello, w", true, nil},
	{chunkedHead + "2\r\nhe\r\n", "he", false, io.ErrUnexpectedEOF},
	{chunkedHead + "2\r\nhello\r\n", "he", false, ErrMalformed},
	{chunkedHead + "-1\r\n", "", false, ErrMalformed},
	{chunkedHead + "ffffffffffffffff\r\n", "", false, ErrMalformed},
	{"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhel", "hel", false, io.ErrUnexpectedEOF},
	{"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nContent-Length: 6\r\n\r\n", "", false, ErrMalformed},
	{"220 mail ready", "", false, ErrMalformed},
}

func TestParserAtEverySplit(t *testing.T) {
	for _, c := range cases {
		for step := 1; step <= len(c.input); step++ {
			sink, reusable, err := parse(c.input, step, 8)
			require.Equal(t, c.err, err, "%q by %d", c.input, step)
			require.Equal(t, c.body, string(sink.body), "%q by %d", c.input, step)
			require.Equal(t, c.reusable, reusable, "%q by %d", c.input, step)
		}
	}
}

func TestEndlessHeadsAreRefused(t *testing.T) {
	for _, input := range []string{
		"HTTP/1.1 200 OK\r\n" + strings.Repeat("A: b\r\n", 20_000),
		strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", 20_000),
	} {
		_, _, err := parse(input, 4096, 8)
		require.ErrorIs(t, err, ErrMalformed)
	}
}

// FuzzParser demands one outcome however the input is split, and net/http's body.
func FuzzParser(f *testing.F) {
	for _, c := range cases {
		f.Add(c.input, uint8(3))
	}
	f.Fuzz(func(t *testing.T, input string, step uint8) {
		whole, _, wholeErr := parse(input, len(input), len(input)+1)
		parts, _, partsErr := parse(input, int(step)+1, len(input)+1)
		require.Equal(t, wholeErr, partsErr)
		require.Equal(t, whole, parts)
		var p Parser
		taken := &collector{body: make([]byte, 0, len(input)+1)}
		p.Reset(taken)
		if err := p.Take([]byte(input)); wholeErr == nil {
			require.NoError(t, err)
			require.Equal(t, whole, taken)
		}
		response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(input)), nil)
		if err != nil || wholeErr != nil || response.StatusCode/100 == 1 {
			return
		}
		if body, err := io.ReadAll(response.Body); err == nil {
			require.Equal(t, string(body), string(whole.body))
		}
	})
}
