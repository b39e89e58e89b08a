package s3uring

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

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
	// Label is the Bucket's.
	Label string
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

	serverTime time.Time
}

// Refusal returns the error that a response and its body describe, in any of the three services' forms.
func Refusal(response *http.Response, body []byte) *Error {
	e := refusalOf(response)
	e.read(body)
	return e
}

func refusalOf(response *http.Response) *Error {
	header := response.Header
	serverTime, _ := http.ParseTime(header.Get("Date"))
	return &Error{
		Status: response.StatusCode, Code: header.Get("X-Ms-Error-Code"),
		BucketRegion: header.Get("X-Amz-Bucket-Region"), serverTime: serverTime,
	}
}

// read takes what it can from an error document. A proxy's page, say, leaves the status to speak.
func (e *Error) read(body []byte) {
	var document struct {
		Code, Message, Region string
		Error                 struct{ Message string } // Google's
	}
	if xml.Unmarshal(body, &document) != nil {
		_ = json.Unmarshal(body, &document)
	}
	e.Code, e.BucketRegion = cmp.Or(document.Code, e.Code), cmp.Or(e.BucketRegion, document.Region)
	e.Message, _, _ = strings.Cut(cmp.Or(document.Message, document.Error.Message), "\n")
	if e.Status == http.StatusNotFound && e.Code == "" && bytes.Contains(body, []byte("bucket does not exist")) {
		e.Code = "NoSuchBucket" // Google has no code for it
	}
}

// Expired reports that the credentials have run out, so that fresh ones may succeed.
func (e *Error) Expired() bool { return e.Code == "ExpiredToken" || e.Code == "TokenRefreshRequired" }

// Transient reports whether the same request may fare better later.
func (e *Error) Transient() bool {
	switch e.Status {
	case 0:
		return !isPermanent(e.Err)
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return e.Status >= 500 || e.Code == "RequestTimeout" || e.Code == "SlowDown"
}

func (e *Error) Error() string {
	text := cmp.Or(e.Label, "s3://"+e.Bucket) + "/" + e.Key + ": "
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
	case e.Status == http.StatusNotFound && (e.Code == "NoSuchKey" || e.Code == "BlobNotFound" || e.Code == "NotFound" || e.Code == ""):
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
	"AuthenticationFailed":  "the account key or the SAS token is wrong, or has expired",
	"ServerBusy":            "the server is throttling requests",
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
	case e.Code == "ContainerNotFound":
		cause = fmt.Sprintf("no such container %q at %s", e.Bucket, e.Endpoint)
	case explanations[e.Code] != "":
		cause = explanations[e.Code]
	case errors.Is(kind, fs.ErrNotExist):
		cause = "no such key"
	case errors.Is(kind, ErrChanged) || errors.Is(kind, ErrTruncated):
		cause = kind.Error()
	case e.Status == http.StatusForbidden || e.Status == http.StatusUnauthorized:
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
		variable := "AWS_CA_BUNDLE"
		if e.Label != "" {
			variable = "SSL_CERT_FILE"
		}
		return fmt.Sprintf("bad certificate at %s: %v (%s names a private authority)", e.Endpoint, bad.Err, variable)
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
