package s3store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/schedule"
	"lakesql/storage/s3uring"
)

// Stat describes an object.
func (s *Store) Stat(ctx context.Context, url string) (blob.Object, error) {
	at, err := s.locateObject(ctx, url)
	if err != nil {
		return blob.Object{}, err
	}
	head, err := at.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &at.Name, Key: &at.key})
	if err != nil {
		return blob.Object{}, at.explainHead(ctx, err)
	}
	at.exists.Store(true)
	// Stores that keep real folders, and Hadoop's markers, answer for a folder too.
	if kind := aws.ToString(head.ContentType); aws.ToInt64(head.ContentLength) == 0 && strings.Contains(kind, "-directory") {
		return blob.Object{}, blob.Errorf(blob.ErrNotFound, "%s: is a folder, not an object", url)
	}
	return blob.Object{
		URL: url, SizeBytes: aws.ToInt64(head.ContentLength),
		Version: aws.ToString(head.ETag), Modified: aws.ToTime(head.LastModified),
	}, nil
}

// explainHead asks again with a GET, since a reply to HEAD has no body to tell
// a missing key from a missing bucket, or a wrong secret from a wrong region.
func (at location) explainHead(ctx context.Context, headErr error) error {
	status, _ := replyOf(headErr)
	if status < 300 || status >= 500 || status == http.StatusNotFound && at.exists.Load() {
		return at.describe(ctx, headErr)
	}
	result, err := at.downloader.Get(ctx, s3uring.Request{Bucket: &at.Bucket, Key: at.key, Into: make([]byte, 1)})
	at.account(ctx, result)
	if err == nil || errors.Is(err, s3uring.ErrTruncated) {
		return at.describe(ctx, headErr)
	}
	if errors.Is(err, blob.ErrNotFound) {
		at.exists.Store(true)
	}
	return err
}

// List yields the matching objects under a folder, a page at a time.
func (s *Store) List(ctx context.Context, folder string, filter blob.Filter) iter.Seq2[blob.Object, error] {
	return func(yield func(blob.Object, error) bool) {
		at, err := s.locate(ctx, folder)
		if err != nil {
			yield(blob.Object{}, err)
			return
		}
		input := &s3.ListObjectsV2Input{Bucket: &at.Name, Prefix: aws.String(at.key + filter.Prefix())}
		if filter.Flat() {
			input.Delimiter = aws.String("/")
		}
		for more := true; more; more = input.ContinuationToken != nil {
			var objects []blob.Object
			if objects, input.ContinuationToken, err = at.listPage(ctx, input, filter); err != nil {
				yield(blob.Object{}, err)
				return
			}
			for _, object := range objects {
				if !yield(object, nil) {
					return
				}
			}
		}
	}
}

func (at location) listPage(ctx context.Context, input *s3.ListObjectsV2Input, filter blob.Filter) (objects []blob.Object, next *string, err error) {
	page, err := at.client.ListObjectsV2(ctx, input)
	if err != nil {
		return nil, nil, at.describe(ctx, err)
	}
	if page.IsTruncated == nil && page.Name == nil && page.Contents == nil {
		return nil, nil, fmt.Errorf("%s: the reply of %s is not an S3 listing", at.url, at.endpoint)
	}
	if aws.ToBool(page.IsTruncated) {
		if next = page.NextContinuationToken; aws.ToString(next) == "" || *next == aws.ToString(input.ContinuationToken) {
			return nil, nil, fmt.Errorf("%s: %s cut the listing short, and gave no way to go on", at.url, at.endpoint)
		}
	}
	at.exists.Store(true)
	for _, item := range page.Contents {
		name, inside := strings.CutPrefix(aws.ToString(item.Key), at.key)
		if isMarker := name == "" || strings.HasSuffix(name, "/"); inside && !isMarker && filter.Matches(name) {
			objects = append(objects, blob.Object{
				URL: at.url + name, SizeBytes: aws.ToInt64(item.Size),
				Version: aws.ToString(item.ETag), Modified: aws.ToTime(item.LastModified),
			})
		}
	}
	// Stores that keep real folders order them by name, without the slash.
	slices.SortFunc(objects, func(a, b blob.Object) int { return strings.Compare(a.URL, b.URL) })
	return objects, next, nil
}

// ReadAll returns a whole object.
func (s *Store) ReadAll(ctx context.Context, url string) ([]byte, error) {
	at, err := s.locateObject(ctx, url)
	if err != nil {
		return nil, err
	}
	result, err := at.downloader.Get(ctx, s3uring.Request{Bucket: &at.Bucket, Key: at.key})
	at.account(ctx, result)
	return result.Data, err
}

// account counts a download, and teaches the endpoint's model.
func (b *bucket) account(ctx context.Context, result s3uring.Result) {
	usage := blob.UsageOf(ctx)
	usage.Gets.Add(int64(result.Requests))
	usage.BytesRead.Add(int64(len(result.Data)))
	if result.Requests == 1 && len(result.Data) > 0 {
		b.model.Observe(len(result.Data), result.FirstByte, result.Elapsed)
	}
}

// remote is one version of an object.
type remote struct {
	location
	etag string
}

// Open returns the scheduler's way to an object. It sends no request.
func (s *Store) Open(ctx context.Context, object blob.Object) (schedule.Remote, error) {
	at, err := s.locateObject(ctx, object.URL)
	if err != nil {
		return nil, err
	}
	return &remote{at, object.Version}, nil
}

func (r *remote) Holds(int64, int64) bool { return false }

func (r *remote) Model() *schedule.Model { return r.model }

func (r *remote) Fetch(ctx context.Context, piece blob.Piece, done func(error)) {
	request := s3uring.Request{Bucket: &r.Bucket, Key: r.key, Offset: piece.Offset, Into: piece.Into, ETag: r.etag}
	r.downloader.Start(ctx, request, func(result s3uring.Result, err error) {
		r.account(ctx, result)
		done(err)
	})
}
