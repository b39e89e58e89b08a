package s3store

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lakesql/storage/internal/remote"
	"lakesql/storage/s3uring"
)

// retryer is the SDK's standard one with a back-off that starts in milliseconds.
type retryer struct{ *retry.Standard }

func newRetryer() aws.Retryer {
	return retryer{retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.RateLimiter = remote.MaxAttempts, ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(isRetryable)}, o.Retryables...)
	})}
}

func isRetryable(err error) aws.Ternary {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, noCredentials := errors.AsType[*credentialsError](err)
	switch status, code := replyOf(err); {
	case badCertificate || notTLS || noCredentials || code == "ExpiredToken": // the SDK would sign with the same token
		return aws.FalseTernary
	case status == http.StatusTooManyRequests || code == "ConditionalRequestConflict" || code == "InternalError":
		return aws.TrueTernary
	case status == http.StatusOK && errors.Is(err, io.ErrUnexpectedEOF):
		return aws.TrueTernary
	}
	return aws.UnknownTernary
}

func (retryer) RetryDelay(attempt int, err error) (time.Duration, error) {
	if pause, worthIt := remote.Backoff(attempt, err); worthIt {
		return pause, nil
	}
	return 0, err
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
func (at location) describe(ctx context.Context, taken *route, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := &s3uring.Error{Bucket: at.name, Key: at.key, Endpoint: taken.Endpoint, Region: taken.Region, Err: err}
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
