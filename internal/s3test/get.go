package s3test

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
)

// A body goes out in slices of this size, each when the model says that it has arrived.
const sliceBytes = 1 << 20

// etagOf has the form of a multipart ETag, which clients don't take for an MD5.
func etagOf(info fs.FileInfo) string {
	return fmt.Sprintf(`"%016x%016x-1"`, info.ModTime().UnixNano(), info.Size())
}

var (
	errNoSuchKey    = refuse(http.StatusNotFound, "NoSuchKey", "There is no such key.")
	errPrecondition = refuse(http.StatusPreconditionFailed, "PreconditionFailed", "A precondition does not hold.")
)

func (c *call) get() error {
	file, err := os.Open(c.pathOf(c.Key))
	if err != nil {
		return errNoSuchKey
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.IsDir() || strings.HasSuffix(c.Key, "/") {
		return errNoSuchKey
	}
	etag := etagOf(info)
	if want := c.Header.Get("If-Match"); want != "" && !c.fault.IgnoreIfMatch && !sameETag(want, etag) {
		return errPrecondition
	}
	header := c.w.Header()
	status, offset, length := http.StatusOK, int64(0), info.Size()
	if spec := c.Header.Get("Range"); spec != "" && !c.fault.IgnoreRange {
		if offset, length = parseRange(spec, info.Size()); length <= 0 {
			return refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidRange", "The range lies outside the object.")
		}
		status = http.StatusPartialContent
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", offset, offset+length-1, info.Size()))
	}
	c.server.mu.Lock()
	maps.Copy(header, c.server.metadata[etag])
	c.server.mu.Unlock()
	header["ETag"] = []string{etag}
	header.Set("Last-Modified", info.ModTime().UTC().Format(http.TimeFormat))
	header.Set("Accept-Ranges", "bytes")
	header.Set("Content-Type", "application/octet-stream")
	switch {
	case c.fault.Chunked:
	case c.fault.CloseDelimited:
		header.Set("Transfer-Encoding", "identity")
	default:
		header.Set("Content-Length", strconv.FormatInt(length, 10))
	}
	c.w.WriteHeader(status)
	if c.Operation == GetObject {
		c.sendBody(file, offset, length)
	}
	return nil
}

func sameETag(a, b string) bool { return strings.Trim(a, `"`) == strings.Trim(b, `"`) }

// parseRange returns no length for a range that it can't serve.
func parseRange(spec string, size int64) (offset, length int64) {
	from, to, _ := strings.Cut(strings.TrimPrefix(spec, "bytes="), "-")
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	switch {
	case from == "" && lastErr == nil:
		return max(size-last, 0), min(last, size)
	case firstErr == nil && to == "":
		return first, size - first
	case firstErr == nil && lastErr == nil:
		return first, min(last, size-1) - first + 1
	}
	return 0, 0
}

func (c *call) sendBody(file *os.File, offset, length int64) {
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		panic(http.ErrAbortHandler)
	}
	flush := http.NewResponseController(c.w).Flush
	_ = flush() // with the head sent, net/http uses sendfile for the rest
	if c.fault.CutBody || c.fault.StallBody > 0 {
		c.send(file, length/2)
		_ = flush()
		if c.fault.CutBody {
			panic(http.ErrAbortHandler)
		}
		c.wait(c.fault.StallBody)
		length -= length / 2
	}
	c.send(file, length)
}

func (c *call) send(file *os.File, length int64) {
	for ; length > 0; length -= sliceBytes {
		size := min(length, sliceBytes)
		c.wait(c.server.options.Latency.transfer(size))
		c.server.count(func(counts *Counts) { counts.BytesSent += size })
		if _, err := io.CopyN(c.w, file, size); err != nil {
			panic(http.ErrAbortHandler)
		}
	}
}
