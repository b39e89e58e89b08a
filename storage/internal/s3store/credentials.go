package s3store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
)

// Credentials sign requests.
type Credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	// Expires is zero for credentials that last.
	Expires time.Time
}

// String hides the secrets from logs.
func (c Credentials) String() string { return "credentials of " + c.AccessKeyID }

// credentialsError is a failure to get credentials, which no retry of a request mends.
type credentialsError struct{ message string }

func (e *credentialsError) Error() string { return e.message }

// newVended caches what fetch returns until a minute before it expires, or for
// half of its life where that is shorter.
func newVended(fetch func(context.Context) (Credentials, error)) aws.CredentialsProvider {
	return aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		c, err := fetch(ctx)
		if err != nil {
			return aws.Credentials{}, &credentialsError{fmt.Sprintf("cannot get credentials: %v", err)}
		}
		return aws.Credentials{
			AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey, SessionToken: c.SessionToken,
			CanExpire: !c.Expires.IsZero(), Expires: c.Expires.Add(-min(time.Minute, time.Until(c.Expires)/2)),
		}, nil
	}))
}

// chain is AWS's standard chain of providers, with errors that say what to do.
type chain struct{ providers aws.CredentialsProvider }

func (c chain) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := c.providers.Retrieve(ctx)
	if err == nil {
		return credentials, nil
	}
	message := fmt.Sprintf("cannot get AWS credentials: %v", err)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		message = "cannot get AWS credentials: the profile's credential_process failed" // its error quotes its output
	} else if strings.Contains(message, "EC2 IMDS") { // the chain's last resort
		message = "no AWS credentials found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, " +
			"or " + anonymousVariable + "=true for a public bucket"
	}
	return credentials, &credentialsError{message}
}

// Invalidate drops cached credentials that the server calls expired.
func (c chain) Invalidate() {
	if cache, ok := c.providers.(*aws.CredentialsCache); ok {
		cache.Invalidate()
	}
}
