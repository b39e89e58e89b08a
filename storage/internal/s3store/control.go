package s3store

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/net/http/httpproxy"

	"lakesql/storage/internal/blob"
	"lakesql/storage/s3uring"
)

const (
	connectTimeout = 5 * time.Second
	// Long enough for a store to assemble a large upload.
	silenceTimeout = 60 * time.Second
	maxAttempts    = 8
	// An endpoint that can't be reached seldom comes back soon.
	maxConnectAttempts = 3
	firstBackoff       = 25 * time.Millisecond
)

// newControlTransport returns the connections that the SDK's requests share.
func newControlTransport(config *tls.Config) *http.Transport {
	dialer := net.Dialer{Timeout: connectTimeout}
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn}, nil
		},
		TLSClientConfig:     config,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     silenceTimeout - 10*time.Second,
		DisableCompression:  true,
	}
}

// impatientConn fails once nothing has moved either way for silenceTimeout.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout))
	return c.Conn.Read(buffer)
}

func (c impatientConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout))
	return c.Conn.Write(data)
}

// countingClient counts each attempt in its context's Usage, and follows no redirect.
type countingClient struct{ transport *http.Transport }

func (c countingClient) Do(request *http.Request) (*http.Response, error) {
	switch usage := blob.UsageOf(request.Context()); {
	case request.Method == http.MethodHead:
		usage.Heads.Add(1)
	case request.Method == http.MethodGet:
		usage.Lists.Add(1)
	case request.Method == http.MethodDelete || request.URL.Query().Has("delete"):
		usage.Deletes.Add(1)
	default:
		usage.Puts.Add(1)
	}
	return c.transport.RoundTrip(request)
}

// retryer is the SDK's standard one with a back-off that starts in milliseconds.
type retryer struct{ *retry.Standard }

func newRetryer() aws.Retryer {
	return retryer{retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.RateLimiter = maxAttempts, ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(isRetryable)}, o.Retryables...)
	})}
}

func isRetryable(err error) aws.Ternary {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, noCredentials := errors.AsType[*credentialsError](err)
	switch status, code := replyOf(err); {
	case badCertificate || notTLS || noCredentials:
		return aws.FalseTernary
	case status == http.StatusTooManyRequests || code == "ConditionalRequestConflict" || code == "InternalError":
		return aws.TrueTernary
	case status == http.StatusOK && errors.Is(err, io.ErrUnexpectedEOF):
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

func (retryer) RetryDelay(attempt int, err error) (time.Duration, error) {
	if socket, ok := errors.AsType[*net.OpError](err); ok && (socket.Op == "dial" || socket.Timeout()) && attempt >= maxConnectAttempts {
		return 0, err
	}
	return rand.N(firstBackoff << attempt), nil
}

// replyOf returns the status and the error code in an error of the SDK, where it has them.
func replyOf(err error) (status int, code string) {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		status = reply.Response.StatusCode
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	return status, code
}

// describe words an error of the SDK as the downloader words its own.
func (at location) describe(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := &s3uring.Error{Bucket: at.Name, Key: at.key, Endpoint: at.endpoint, Region: at.Region, Err: err}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		failure.Status, failure.Code = replyOf(err)
		failure.Message, failure.Err = refusal.ErrorMessage(), nil
		if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
			failure.BucketRegion = reply.Response.Header.Get("X-Amz-Bucket-Region")
		}
	} else if missing, ok := errors.AsType[*credentialsError](err); ok {
		failure.Err = missing
	} else if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		failure.Err, failure.Requests = unsent.Err, 1
	}
	if exhausted, ok := errors.AsType[*retry.MaxAttemptsError](err); ok {
		failure.Requests = exhausted.Attempt
	}
	if failure.Status == 0 && failure.Err == nil {
		failure.Err = err
	}
	return failure
}
