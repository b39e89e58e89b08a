package s3store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"lakesql/storage/internal/blob"
)

const (
	firstPartBytes = 8 << 20
	// Parts double in size this often, so that S3's 10,000 hold over 4 TiB.
	partsPerDoubling = 1100
	maxParts         = 10000
	// Four parts in flight carry about 170 MiB/s under S3's latency.
	partConcurrency = 4
	abortTimeout    = 10 * time.Second
)

var errAborted = errors.New("the write was aborted")

// upload buffers one part, and turns multipart only when that overflows.
type upload struct {
	at     location
	ctx    context.Context
	buffer []byte
	writer string  // the value of writerKey
	id     *string // nil before the first part

	parts       errgroup.Group
	partsCtx    context.Context
	cancelParts context.CancelCauseFunc
	started     int32

	mu       sync.Mutex
	finished []types.CompletedPart
}

// Create starts an object. It sends nothing yet.
func (s *Store) Create(ctx context.Context, url string) (blob.Upload, error) {
	at, err := s.locateObject(ctx, url)
	if err != nil {
		return nil, err
	}
	return newUpload(ctx, at), nil
}

func newUpload(ctx context.Context, at location) *upload {
	u := &upload{at: at, ctx: ctx, writer: rand.Text()}
	u.partsCtx, u.cancelParts = context.WithCancelCause(ctx)
	u.parts.SetLimit(partConcurrency)
	return u
}

func (u *upload) partBytes() int { return firstPartBytes << (u.started / partsPerDoubling) }

func (u *upload) Write(data []byte) (written int, err error) {
	for len(data) > 0 {
		if u.partsCtx.Err() != nil {
			return written, context.Cause(u.partsCtx)
		}
		if len(u.buffer) == u.partBytes() {
			if err := u.sendPart(); err != nil {
				return written, err
			}
		}
		n := min(len(data), u.partBytes()-len(u.buffer))
		u.reserve(len(u.buffer) + n)
		u.buffer = append(u.buffer, data[:n]...)
		data, written = data[n:], written+n
	}
	return written, nil
}

// reserve lets the first part grow by doubling, since thousands of small files
// may be open. Buffers aren't recycled: net/http may read one after its request ends.
func (u *upload) reserve(sizeBytes int) {
	if sizeBytes <= cap(u.buffer) {
		return
	}
	capacity := u.partBytes()
	if u.started == 0 {
		capacity = min(capacity, max(sizeBytes, 2*cap(u.buffer)))
	}
	u.buffer = append(make([]byte, 0, capacity), u.buffer...)
}

// sendPart starts the upload of the buffer, waiting while too many are under way.
func (u *upload) sendPart() error {
	at := u.at
	if u.id == nil {
		created, err := at.client.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{
			Bucket: &at.Name, Key: &at.key, Metadata: map[string]string{writerKey: u.writer},
		})
		if err != nil {
			return at.describe(u.ctx, err)
		}
		u.id = created.UploadId
	}
	if u.started++; u.started > maxParts {
		return fmt.Errorf("%s: the object is too large for S3", at.url)
	}
	number, data := u.started, u.buffer
	u.buffer = nil
	u.parts.Go(func() error {
		part, err := at.client.UploadPart(u.partsCtx, &s3.UploadPartInput{
			Bucket: &at.Name, Key: &at.key, UploadId: u.id, PartNumber: &number, Body: bytes.NewReader(data),
		})
		if err != nil {
			u.cancelParts(at.describe(u.partsCtx, err))
			return context.Cause(u.partsCtx)
		}
		blob.UsageOf(u.ctx).BytesWritten.Add(int64(len(data)))
		u.mu.Lock()
		defer u.mu.Unlock()
		u.finished = append(u.finished, types.CompletedPart{PartNumber: &number, ETag: part.ETag})
		return nil
	})
	return nil
}

func (u *upload) Commit() error {
	defer u.Abort()
	at := u.at
	if u.id == nil {
		return at.describe(u.ctx, at.put(u.ctx, &s3.PutObjectInput{}, u.buffer))
	}
	if err := u.sendPart(); err != nil {
		return err
	}
	if err := u.parts.Wait(); err != nil {
		return err
	}
	slices.SortFunc(u.finished, func(a, b types.CompletedPart) int { return int(*a.PartNumber - *b.PartNumber) })
	_, err := at.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &at.Name, Key: &at.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.finished},
	})
	if err != nil {
		// An attempt whose reply was lost may have completed it.
		if ours, _ := at.isWrittenBy(u.ctx, u.writer); !ours {
			return at.describe(u.ctx, err)
		}
	}
	u.id = nil
	return nil
}

// Abort drops the parts even where the context has ended, since S3 bills for them.
func (u *upload) Abort() {
	u.cancelParts(errAborted)
	_ = u.parts.Wait()
	u.buffer = nil
	if u.id != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
		defer cancel()
		_, _ = u.at.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.at.Name, Key: &u.at.key, UploadId: u.id})
	}
}
