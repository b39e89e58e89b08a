package s3uring

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const (
	scratchBytes = 32 << 10
	// A new buffer grows as bytes arrive beyond this, whatever size the server claims.
	maxFirstBufferBytes = 64 << 20
	unknown             = -1
)

// body puts the responses of a download's attempts into one buffer. It takes a
// byte only from the right version, and only for the right place.
type body struct {
	offset int64
	etag   string
	data   []byte
	filled int
	length int64 // what is wanted; unknown at first for the rest of an object
	toEnd  bool

	// About the present attempt.
	refusal *Error // set where the response is an error document
	skip    int64  // bytes that come before the wanted ones
	scratch []byte // takes the error document or the skipped bytes
}

func newBody(request Request) body {
	b := body{offset: request.Offset, etag: request.ETag, data: request.Into, length: int64(len(request.Into))}
	if request.Into == nil {
		b.length, b.toEnd = unknown, true
	}
	return b
}

func (b *body) complete() bool { return int64(b.filled) == b.length }

func (b *body) position() int64 { return b.offset + int64(b.filled) }

// begin starts an attempt, and returns the Range that asks for what is missing.
func (b *body) begin() string {
	b.refusal, b.skip, b.scratch = nil, 0, b.scratch[:0]
	if b.etag == "" {
		b.filled = 0 // nothing would tell a resumed body from another version's
		if b.toEnd {
			b.length = unknown
		}
	}
	// Even a whole object is asked for by range, since Content-Range gives its
	// size however the body is framed.
	spec := "bytes=" + strconv.FormatInt(b.position(), 10) + "-"
	if !b.toEnd {
		spec += strconv.FormatInt(b.offset+b.length-1, 10)
	}
	return spec
}

func bareETag(etag string) string { return strings.Trim(strings.TrimPrefix(etag, "W/"), `"`) }

// head checks that the response, whose version is etag, holds the wanted bytes.
func (b *body) head(response *http.Response, etag string) error {
	first, size := int64(0), response.ContentLength
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent:
	default:
		b.refusal = refusalOf(response)
		return nil
	}
	if spec := response.Header.Get("Content-Range"); spec != "" || response.StatusCode == http.StatusPartialContent {
		var ok bool
		if first, size, ok = parseContentRange(spec); !ok || first > b.position() {
			return errWrongRange
		}
	}
	if b.etag != "" && etag != "" && bareETag(etag) != bareETag(b.etag) {
		return ErrChanged // the server ignored If-Match
	}
	if b.etag == "" && !strings.HasPrefix(etag, "W/") { // a weak ETag never passes If-Match
		b.etag = etag
	}
	if b.toEnd && size != unknown {
		b.length = max(size-b.offset, int64(b.filled))
	}
	if size != unknown && b.length > size-b.offset {
		return fmt.Errorf("%w: it has %d bytes, and %d are needed", ErrTruncated, size, b.offset+b.length)
	}
	b.skip = b.position() - first
	return nil
}

func parseContentRange(spec string) (first, size int64, ok bool) {
	spec, ok = strings.CutPrefix(spec, "bytes ")
	from, rest, _ := strings.Cut(spec, "-")
	_, total, _ := strings.Cut(rest, "/")
	start, err := strconv.ParseUint(from, 10, 63)
	if total == "*" {
		return int64(start), unknown, ok && err == nil
	}
	whole, totalErr := strconv.ParseUint(total, 10, 63)
	return int64(start), int64(whole), ok && err == nil && totalErr == nil
}

// Buffer returns where the next bytes go.
func (b *body) Buffer() []byte {
	if b.refusal != nil || b.skip > 0 {
		if b.scratch == nil {
			b.scratch = make([]byte, 0, scratchBytes)
		}
		if b.refusal != nil {
			return b.scratch[len(b.scratch):scratchBytes]
		}
		return b.scratch[:min(b.skip, scratchBytes)]
	}
	if b.filled == len(b.data) && !b.complete() {
		size := int64(max(2*b.filled, scratchBytes))
		if b.length != unknown {
			size = min(b.length, max(size, maxFirstBufferBytes))
		}
		grown := make([]byte, size)
		copy(grown, b.data)
		b.data = grown
	}
	if b.length != unknown {
		return b.data[b.filled:min(int64(len(b.data)), b.length)]
	}
	return b.data[b.filled:]
}

// Advance takes the n bytes that were put in Buffer.
func (b *body) Advance(n int) {
	switch {
	case b.refusal != nil:
		b.scratch = b.scratch[:len(b.scratch)+n]
	case b.skip > 0:
		b.skip -= int64(n)
	default:
		b.filled += n
	}
}

// end returns nil if the attempt completed the download, and otherwise why not.
func (b *body) end(transportErr error) error {
	switch {
	case b.refusal != nil:
		return b.refused()
	case transportErr != nil && (b.filled == 0 || !b.complete() || isPermanent(transportErr)):
		return transportErr
	case b.complete() || b.length == unknown && b.skip == 0:
		return nil
	}
	return io.ErrUnexpectedEOF
}

func (b *body) refused() error {
	if b.refusal.Status == http.StatusRequestedRangeNotSatisfiable && b.toEnd && b.position() == 0 {
		return nil // an empty object has no range at all
	}
	b.refusal.read(b.scratch)
	return b.refusal
}
