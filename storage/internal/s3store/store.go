// Package s3store keeps objects in S3. Reads run on s3uring, and all else on
// AWS's SDK. Nothing is configured or connected before its first use.
package s3store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/schedule"
	"lakesql/storage/s3uring"
)

// Store is S3, or any number of stores that speak its protocol.
type Store struct {
	downloads  s3uring.Options
	defaults   Config
	downloader atomic.Pointer[s3uring.Downloader]

	mu          sync.Mutex
	scopes      map[string]*scope // by bucket/folder; "" is for everything else
	environment *aws.Config
	http        *http.Transport
	models      map[string]*schedule.Model // by endpoint
	closed      bool
}

// New checks the I/O mode and the overrides of AWS's configuration.
func New(mode string, logger *slog.Logger, config Config) (*Store, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	// The real downloader needs the CA bundle, which is read later, but a mode
	// that can't work must fail now.
	probe, err := s3uring.New(s3uring.Options{Mode: s3uring.Mode(mode), Logger: logger})
	if err != nil {
		return nil, err
	}
	return &Store{
		downloads: s3uring.Options{Mode: probe.Mode(), Logger: logger},
		defaults:  config,
		scopes:    map[string]*scope{"": newScope(config)},
		models:    map[string]*schedule.Model{},
	}, probe.Close()
}

// Close ends all downloads, and closes the idle connections.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	control := s.http
	s.mu.Unlock()
	if control == nil {
		return nil
	}
	control.CloseIdleConnections()
	return s.downloader.Load().Close()
}

// Retrieve advances the downloads on the caller's goroutine.
func (s *Store) Retrieve() {
	if downloader := s.downloader.Load(); downloader != nil {
		downloader.Poll()
	}
}

// bucket is a bucket as one scope reaches it.
type bucket struct {
	s3uring.Bucket
	client     *s3.Client
	downloader *s3uring.Downloader
	endpoint   string
	model      *schedule.Model
	exists     atomic.Bool // known from a reply
}

// location is a URL with all that is needed to reach it.
type location struct {
	*bucket
	url, key string
}

func (s *Store) locate(ctx context.Context, url string) (location, error) {
	scheme, path, _ := strings.Cut(url, "://")
	if !isS3(scheme) {
		return location{}, fmt.Errorf("%s:// URLs are not supported: use s3://, file:// or a local path", scheme)
	}
	name, key, _ := strings.Cut(path, "/")
	if strings.ContainsAny(name, ":@") || strings.Contains(name, "?") {
		return location{}, errors.New("an S3 URL has the form s3://bucket/key, with no credentials, port or options")
	}
	if name == "" || name[0] == '.' || strings.ContainsFunc(name, notInBucketName) {
		return location{}, fmt.Errorf("%s: the bucket's name is not valid", url)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b, err := s.bucketIn(ctx, s.scopeOf(path), name)
	if err != nil {
		return location{}, fmt.Errorf("%s: %w", url, err)
	}
	return location{bucket: b, url: url, key: key}, nil
}

// locateObject is locate for a URL that must not be a bucket or a folder.
func (s *Store) locateObject(ctx context.Context, url string) (location, error) {
	at, err := s.locate(ctx, url)
	if err == nil && (at.key == "" || strings.HasSuffix(at.key, "/")) {
		err = blob.Errorf(blob.ErrNotFound, "%s: is a folder, not an object", url)
	}
	return at, err
}

func isS3(scheme string) bool {
	scheme = strings.ToLower(scheme)
	return scheme == "s3" || scheme == "s3a" || scheme == "s3n"
}

func notInBucketName(r rune) bool {
	letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	return !letter && !strings.ContainsRune("0123456789.-_", r)
}
