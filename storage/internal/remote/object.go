package remote

import (
	"context"
	"net/url"
	"sync/atomic"

	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/schedule"
	"lakesql/storage/s3uring"
)

// Source is the bytes of one object.
type Source interface {
	// Name is the same however the object's URL is spelled, and differs between endpoints.
	Name() string
	Model() *schedule.Model
	// Fetch starts one request for a version, or for any if that is empty. It
	// calls done once, on any goroutine, when nothing writes to the piece any more.
	Fetch(ctx context.Context, piece blob.Piece, version string, done func(version string, err error))
}

// Bucket is a bucket or a container on a network.
type Bucket struct {
	*s3uring.Bucket
	// Endpoint is the scheme and host of its URL.
	Endpoint string
	network  *Network
	model    *schedule.Model
	skew     atomic.Int64 // how far the store's clock is ahead, as a time.Duration
}

// Bucket needs a bucket with a valid URL.
func (n *Network) Bucket(bucket *s3uring.Bucket) *Bucket {
	root, err := url.Parse(bucket.URL)
	if err != nil {
		root = &url.URL{} // the first request says what is wrong
	}
	return &Bucket{Bucket: bucket, Endpoint: root.Scheme + "://" + root.Host, network: n, model: &n.endpointOf(root.Host).model}
}

// Object is a Source, and where calls about it go.
type Object struct {
	*Bucket
	Key string
}

func (o Object) Name() string           { return o.URL + "/" + o.Key }
func (o Object) Model() *schedule.Model { return o.model }

func (o Object) Fetch(ctx context.Context, piece blob.Piece, version string, done func(string, error)) {
	request := s3uring.Request{Bucket: o.Bucket.Bucket, Key: o.Key, Offset: piece.Offset, Into: piece.Into, ETag: version}
	o.network.downloader.Load().Start(ctx, request, func(result s3uring.Result, err error) {
		o.account(ctx, result)
		done(result.ETag, err)
	})
}

// Read fills into from the object's start, or returns the whole object if into is nil.
func (o Object) Read(ctx context.Context, into []byte) ([]byte, error) {
	result, err := o.network.downloader.Load().Get(ctx, s3uring.Request{Bucket: o.Bucket.Bucket, Key: o.Key, Into: into})
	o.account(ctx, result)
	return result.Data, err
}

// account counts a download, and teaches the endpoint's model.
func (o Object) account(ctx context.Context, result s3uring.Result) {
	blob.Count(ctx, func(usage *blob.Usage) {
		usage.Gets.Add(int64(result.Requests))
		usage.Twins.Add(int64(result.Twins))
		usage.BytesRead.Add(int64(len(result.Data)))
	})
	if result.Requests == 1+result.Twins && len(result.Data) > 0 {
		o.model.Observe(len(result.Data), result.FirstByte, result.Elapsed)
	}
}

// IsEndpoint reports whether text has the form http[s]://host[:port][/path].
func IsEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil && u.RawQuery == ""
}
