package s3uring

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"lakesql/storage/s3uring/internal/transport"
	"lakesql/storage/s3uring/internal/wire"
)

// The causes that an *Error matches under errors.Is. A missing key matches fs.ErrNotExist.
var (
	ErrChanged   = errors.New("the object changed while it was being read")
	ErrTruncated = errors.New("the object is truncated")
)

var errWrongRange = errors.New("the server sent another range than was asked for")

// Error is a failed request. Its text names the object and the cause, and holds no secret.
type Error struct {
	Bucket, Key string
	// Endpoint is the scheme and host that were asked.
	Endpoint string
	// Region is what the request was signed for. BucketRegion is the right one, if the server told.
	Region, BucketRegion string
	// Status is 0 where the server refused nothing. Err is the cause then.
	Status        int
	Code, Message string
	Err           error
	// Requests counts the attempts.
	Requests int
}

func (e *Error) Error() string {
	text := "s3://" + e.Bucket + "/" + e.Key + ": "
	if e.Status == 0 {
		text += e.explainFailure()
	} else {
		text += e.explainRefusal()
	}
	if e.Requests > 1 {
		text += fmt.Sprintf(" (after %d attempts)", e.Requests)
	}
	return text
}

func (e *Error) Unwrap() error {
	switch {
	case e.Status == http.StatusNotFound && (e.Code == "NoSuchKey" || e.Code == "NotFound" || e.Code == ""):
		return fs.ErrNotExist
	case e.Status == http.StatusPreconditionFailed:
		return ErrChanged
	case e.Status == http.StatusRequestedRangeNotSatisfiable:
		return ErrTruncated
	}
	return e.Err
}

var explanations = map[string]string{
	"InvalidAccessKeyId":    "the access key is wrong: the server doesn't know it",
	"SignatureDoesNotMatch": "the secret key is wrong: the signature does not match",
	"ExpiredToken":          "the credentials have expired",
	"InvalidToken":          "the session token is not valid",
	"RequestTimeTooSkewed":  "this machine's clock is too far from the server's",
	"InvalidBucketName":     "the bucket's name is not valid",
	"SlowDown":              "the server is throttling requests",
}

func (e *Error) explainRefusal() string {
	reply := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, printable(e.Code)))
	misplaced := e.Status/100 == 3 || e.Status == http.StatusBadRequest
	var cause string
	switch kind := e.Unwrap(); {
	case misplaced && e.BucketRegion != "" && e.BucketRegion != e.Region:
		right := printable(e.BucketRegion)
		cause = fmt.Sprintf("wrong region: the bucket is in %s, not in %s; set AWS_REGION=%s", right, e.Region, right)
	case e.Status == http.StatusMovedPermanently || e.Code == "IllegalLocationConstraintException" ||
		e.Code == "InvalidRegion" || e.Code == "AuthorizationHeaderMalformed" && strings.Contains(e.Message, "region"):
		cause = fmt.Sprintf("wrong region: the bucket is not in %s at %s; set AWS_REGION", e.Region, e.Endpoint)
	case e.Code == "NoSuchBucket":
		cause = fmt.Sprintf("no such bucket %q at %s", e.Bucket, e.Endpoint)
	case explanations[e.Code] != "":
		cause = explanations[e.Code]
	case errors.Is(kind, fs.ErrNotExist):
		cause = "no such key"
	case errors.Is(kind, ErrChanged) || errors.Is(kind, ErrTruncated):
		cause = kind.Error()
	case e.Status == http.StatusForbidden:
		cause = strings.TrimSuffix("access denied: "+printable(e.Message), ": ")
	default:
		cause = strings.TrimSuffix(e.Endpoint+" refused the request: "+printable(e.Message), ": ")
	}
	return cause + " (" + reply + ")"
}

// printable bounds the server's words, and keeps them on one line.
func printable(text string) string {
	const maxBytes = 300
	return strings.Map(func(r rune) rune { return max(r, ' ') }, text[:min(len(text), maxBytes)])
}

func (e *Error) explainFailure() string {
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](e.Err); ok {
		return fmt.Sprintf("bad certificate at %s: %v (AWS_CA_BUNDLE names a private authority)", e.Endpoint, bad.Err)
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](e.Err)
	_, unreachable := errors.AsType[*transport.ConnectError](e.Err)
	socket, _ := errors.AsType[*net.OpError](e.Err)
	switch {
	case notTLS || errors.Is(e.Err, http.ErrSchemeMismatch):
		return e.Endpoint + " does not speak TLS: its URL may need http://"
	case unreachable || socket != nil && socket.Op == "dial":
		return fmt.Sprintf("cannot reach %s: %v", e.Endpoint, e.Err)
	case errors.Is(e.Err, io.ErrUnexpectedEOF) || errors.Is(e.Err, io.EOF):
		return e.Endpoint + " closed the connection before its reply was complete"
	case e.Requests == 0 || errors.Is(e.Err, ErrChanged) || errors.Is(e.Err, ErrTruncated):
		return fmt.Sprint(e.Err)
	}
	return fmt.Sprintf("the request to %s failed: %v", e.Endpoint, e.Err)
}

// isPermanent reports that a failure below HTTP's statuses would only come again.
func isPermanent(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	return badCertificate || notTLS || lookup != nil && lookup.IsNotFound || errors.Is(err, wire.ErrMalformed) ||
		errors.Is(err, ErrChanged) || errors.Is(err, ErrTruncated) || errors.Is(err, errWrongRange)
}
