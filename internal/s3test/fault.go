package s3test

import (
	"net/http"
	"time"
)

// Operation is a kind of request, under S3's name for it.
type Operation string

// The operations that the server knows.
const (
	GetObject               Operation = "GetObject"
	HeadObject              Operation = "HeadObject"
	PutObject               Operation = "PutObject"
	DeleteObject            Operation = "DeleteObject"
	DeleteObjects           Operation = "DeleteObjects"
	ListObjects             Operation = "ListObjectsV2"
	HeadBucket              Operation = "HeadBucket"
	CreateBucket            Operation = "CreateBucket"
	CreateMultipartUpload   Operation = "CreateMultipartUpload"
	UploadPart              Operation = "UploadPart"
	CompleteMultipartUpload Operation = "CompleteMultipartUpload"
	AbortMultipartUpload    Operation = "AbortMultipartUpload"
)

// Request is what a fault hook is shown.
type Request struct {
	Operation   Operation
	Bucket, Key string
	Header      http.Header
}

// Fault is how one request goes wrong. The zero value serves it well.
type Fault struct {
	// Stall delays the request, or lasts until its client leaves.
	Stall time.Duration
	// Status refuses the request. Code defaults to SlowDown for 503, and otherwise to InternalError.
	Status int
	Code   string
	// Reset closes the connection without doing the work.
	Reset bool
	// LoseReply does the work, and then closes the connection without a reply.
	LoseReply bool

	// CutBody closes the connection halfway through a GET's body.
	CutBody bool
	// StallBody pauses halfway through a GET's body.
	StallBody time.Duration
	// IgnoreRange answers a GET with the whole object.
	IgnoreRange bool
	// IgnoreIfMatch answers a GET with whichever version there is.
	IgnoreIfMatch bool
	// Chunked and CloseDelimited frame a GET's body without Content-Length.
	Chunked, CloseDelimited bool
}

// SetFaults makes hook decide the fate of each request. It is called
// concurrently, before the request has any effect. Nil removes it.
func (s *Server) SetFaults(hook func(Request) Fault) { s.faults.Store(&hook) }

func (s *Server) faultFor(request Request) Fault {
	if hook := s.faults.Load(); hook != nil && *hook != nil {
		return (*hook)(request)
	}
	return Fault{}
}

func (f Fault) refusal() error {
	switch {
	case f.Status == 0:
		return nil
	case f.Code != "":
	case f.Status == http.StatusServiceUnavailable:
		f.Code = "SlowDown"
	default:
		f.Code = "InternalError"
	}
	return refuse(f.Status, f.Code, "An injected fault.")
}
