package s3store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"

	"lakesql/storage/internal/blob"
)

const (
	// writerKey is user metadata that tells our own write from another's, when a reply was lost.
	writerKey = "lakesql-writer"
	// Above this a Put goes in parts, which travel side by side.
	maxSinglePutBytes = 64 << 20
	maxDeleteKeys     = 1000
	deleteConcurrency = 8
)

// Put writes a whole object.
func (s *Store) Put(ctx context.Context, url string, data []byte, ifAbsent bool) error {
	at, err := s.locateObject(ctx, url)
	switch {
	case err != nil:
		return err
	case ifAbsent:
		return at.putIfAbsent(ctx, data)
	case len(data) <= maxSinglePutBytes:
		return at.describe(ctx, at.put(ctx, &s3.PutObjectInput{}, data))
	}
	u := newUpload(ctx, at)
	if _, err := u.Write(data); err != nil {
		u.Abort()
		return err
	}
	return u.Commit()
}

func (at location) put(ctx context.Context, input *s3.PutObjectInput, data []byte) error {
	input.Bucket, input.Key, input.Body = &at.Name, &at.key, bytes.NewReader(data)
	_, err := at.client.PutObject(ctx, input)
	if err == nil {
		blob.UsageOf(ctx).BytesWritten.Add(int64(len(data)))
	}
	return err
}

func (at location) putIfAbsent(ctx context.Context, data []byte) error {
	writer := rand.Text()
	err := at.put(ctx, &s3.PutObjectInput{IfNoneMatch: aws.String("*"), Metadata: map[string]string{writerKey: writer}}, data)
	if status, _ := replyOf(err); status != http.StatusPreconditionFailed {
		return at.describe(ctx, err)
	}
	// What is in the way may be an earlier attempt of this very call.
	switch ours, err := at.isWrittenBy(ctx, writer); {
	case err != nil:
		return fmt.Errorf("%s: the name is taken, but it is not known by whom: %v", at.url, err)
	case !ours:
		return blob.Errorf(blob.ErrExists, "%s: the object already exists", at.url)
	}
	return nil
}

func (at location) isWrittenBy(ctx context.Context, writer string) (bool, error) {
	head, err := at.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &at.Name, Key: &at.key})
	if err != nil {
		return false, at.describe(ctx, err)
	}
	return head.Metadata[writerKey] == writer, nil
}

// Delete removes objects, a thousand to a request. It goes on after a failure, and returns the first.
func (s *Store) Delete(ctx context.Context, urls []string) error {
	byBucket := map[*bucket][]location{}
	for _, url := range urls {
		at, err := s.locateObject(ctx, url)
		if err != nil {
			return err
		}
		byBucket[at.bucket] = append(byBucket[at.bucket], at)
	}
	var batches errgroup.Group
	batches.SetLimit(deleteConcurrency)
	for _, objects := range byBucket {
		var batched []location
		for _, at := range objects {
			// XML can't carry every character, and a key that it alters would name another object.
			if len(objects) == 1 || !utf8.ValidString(at.key) || strings.ContainsFunc(at.key, notInXML) {
				batches.Go(func() error { return at.deleteOne(ctx) })
			} else {
				batched = append(batched, at)
			}
		}
		for batch := range slices.Chunk(batched, maxDeleteKeys) {
			batches.Go(func() error { return deleteBatch(ctx, batch) })
		}
	}
	return batches.Wait()
}

func notInXML(r rune) bool { return r < ' ' || r == 0xfffe || r == 0xffff }

func (at location) deleteOne(ctx context.Context) error {
	_, err := at.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &at.Name, Key: &at.key})
	if err = at.describe(ctx, err); errors.Is(err, blob.ErrNotFound) {
		return nil
	}
	return err
}

func deleteBatch(ctx context.Context, batch []location) error {
	at, keys := batch[0], make([]types.ObjectIdentifier, len(batch))
	for i := range batch {
		keys[i].Key = &batch[i].key
	}
	reply, err := at.client.DeleteObjects(ctx,
		&s3.DeleteObjectsInput{Bucket: &at.Name, Delete: &types.Delete{Objects: keys, Quiet: aws.Bool(true)}},
		s3.WithAPIOptions(smithyhttp.AddContentChecksumMiddleware)) // older stores demand Content-MD5
	if err != nil {
		return at.describe(ctx, err)
	}
	for _, failure := range reply.Errors {
		if code := aws.ToString(failure.Code); code != "NoSuchKey" {
			return fmt.Errorf("s3://%s/%s: cannot delete: %s (%s)", at.Name, aws.ToString(failure.Key), aws.ToString(failure.Message), code)
		}
	}
	return nil
}
