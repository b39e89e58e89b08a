package s3uring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sigv4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/net/http/httpguts"
)

const emptyBodySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// Bucket says where a bucket is and who asks. Share one among its requests,
// since it keeps the signing key, and don't change it once it is in use.
type Bucket struct {
	Name string
	// Region defaults to us-east-1.
	Region string
	// URL is the bucket's root: http://127.0.0.1:9000/name in path style, or
	// https://name.example.com for a virtual host. It defaults to AWS's.
	URL string
	// Credentials are asked on every attempt, so they should be cached, as an
	// aws.Config's are. Nil sends requests unsigned.
	Credentials aws.CredentialsProvider

	signer atomic.Pointer[signer]
}

// signer serves one secret, since the SDK caches derived keys by access key alone.
type signer struct {
	*sigv4.Signer
	secret string
}

func (b *Bucket) region() string { return cmp.Or(b.Region, "us-east-1") }

func (b *Bucket) root() string {
	switch {
	case b.URL != "":
		return strings.TrimSuffix(b.URL, "/")
	case strings.Contains(b.Name, "."): // no wildcard certificate covers such a host
		return "https://s3." + b.region() + ".amazonaws.com/" + b.Name
	}
	return "https://" + b.Name + ".s3." + b.region() + ".amazonaws.com"
}

func (b *Bucket) urlOf(key string) (*url.URL, error) {
	target, err := url.Parse(b.root() + "/" + httpbinding.EscapePath(key, false))
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" ||
		target.User != nil || target.RawQuery != "" || target.Fragment != "" {
		return nil, errors.New("the bucket's URL must have the form http[s]://host[:port][/path]")
	}
	return target, nil
}

// newRequest returns a signed GET.
func (b *Bucket) newRequest(ctx context.Context, target *url.URL, header http.Header) (*http.Request, error) {
	header.Set("User-Agent", "lakesql-s3uring")
	own := *target // the signer writes to it
	request := (&http.Request{Method: http.MethodGet, URL: &own, Header: header}).WithContext(ctx)
	if b.Credentials != nil {
		if err := b.sign(request); err != nil {
			return nil, err
		}
	}
	for name, values := range header {
		if !httpguts.ValidHeaderFieldValue(values[0]) {
			return nil, fmt.Errorf("the value for the header %s holds a control character", name)
		}
	}
	return request, nil
}

func (b *Bucket) sign(request *http.Request) error {
	credentials, err := b.Credentials.Retrieve(request.Context())
	if err != nil {
		return err
	}
	s := b.signer.Load()
	if s == nil || s.secret != credentials.SecretAccessKey {
		s = &signer{
			Signer: sigv4.NewSigner(func(o *sigv4.SignerOptions) { o.DisableURIPathEscaping = true }),
			secret: credentials.SecretAccessKey,
		}
		b.signer.Store(s)
	}
	request.Header.Set("X-Amz-Content-Sha256", emptyBodySHA256)
	return s.SignHTTP(request.Context(), credentials, request, emptyBodySHA256, "s3", b.region(), time.Now())
}
