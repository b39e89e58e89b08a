// Package storage reads and writes objects in S3 and in local files, and
// schedules the downloads of scans.
//
// URLs are s3://, s3a://, s3n://, file:// or plain paths, and are literal:
// nothing in them is percent-decoded. Every error names its object. A read that
// is given a Version returns bytes of that version or ErrChanged. A write is
// seen whole or not at all.
package storage

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"path/filepath"
	"strings"

	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/glob"
	"lakesql/storage/internal/local"
	"lakesql/storage/internal/s3store"
	"lakesql/storage/internal/schedule"
)

// Object is one version of a stored file. Its Version is the ETag, or for a
// local file its size, time and inode. An empty Version turns the check off.
type Object = blob.Object

// The causes that callers tell apart, with errors.Is. A missing bucket is not ErrNotFound.
var (
	ErrNotFound = blob.ErrNotFound
	ErrExists   = blob.ErrExists
	ErrChanged  = blob.ErrChanged
)

// S3Config overrides AWS's standard configuration. Empty fields inherit.
type S3Config = s3store.Config

// Credentials sign requests to S3.
type Credentials = s3store.Credentials

// Options configure a Client.
type Options struct {
	// IO is how downloads run: "uring", "portable", or "auto" (also when
	// empty), which is io_uring where the system allows it.
	IO string
	// Logger is told why "auto" fell back. Nil means slog's default.
	Logger *slog.Logger
	S3     S3Config
}

// Client routes each URL to its store. It is safe for concurrent use.
type Client struct {
	s3        *s3store.Store
	scheduler *schedule.Scheduler
}

// New returns a client. S3's configuration is read on the first use of S3.
func New(options Options) (*Client, error) {
	s3, err := s3store.New(options.IO, options.Logger, options.S3)
	if err != nil {
		return nil, err
	}
	return &Client{s3: s3, scheduler: schedule.New(backend{s3}, schedule.Settings{})}, nil
}

// Close stops all downloads and closes the connections.
func (c *Client) Close() error { return c.s3.Close() }

// SetCredentials makes config apply to the objects under an S3 URL. The longest
// prefix wins, and a second call for a prefix replaces the first.
func (c *Client) SetCredentials(prefix string, config S3Config) { c.s3.Configure(prefix, config) }

// schemeOf returns the scheme in lower case, which for a plain path is "file".
func schemeOf(url string) string {
	scheme, _, found := strings.Cut(url, "://")
	if !found || len(scheme) < 2 || strings.ContainsAny(scheme, `/\`) {
		return "file"
	}
	return strings.ToLower(scheme)
}

// IsLocal reports whether url is a plain path or a file URL.
func IsLocal(url string) bool { return schemeOf(url) == "file" }

// LocalPath returns the file that url names, if it is local.
func LocalPath(url string) (path string, ok bool) {
	if !IsLocal(url) {
		return "", false
	}
	path, err := local.Path(url)
	return path, err == nil
}

// IsGlob reports whether url holds a wildcard.
func IsGlob(url string) bool { return strings.ContainsAny(url, glob.Special) }

func (c *Client) storeOf(url string) (blob.Store, error) {
	if url == "" {
		return nil, errors.New("the path is empty")
	}
	switch scheme := schemeOf(url); scheme {
	case "file":
		return local.Store{}, nil
	case "s3", "s3a", "s3n":
		return c.s3, nil
	default:
		// The rest of such a URL may hold a password or a signature.
		return nil, fmt.Errorf("%s:// URLs are not supported: use s3://, file:// or a local path", scheme)
	}
}

// Stat describes an object. A folder is ErrNotFound.
func (c *Client) Stat(ctx context.Context, url string) (Object, error) {
	store, err := c.storeOf(url)
	if err != nil {
		return Object{}, err
	}
	return store.Stat(ctx, url)
}

// List yields every object under a folder, at any depth, in byte order. Their
// URLs start with folderURL as it is spelled. A missing folder is empty.
func (c *Client) List(ctx context.Context, folderURL string) iter.Seq2[Object, error] {
	store, err := c.storeOf(folderURL)
	if err != nil {
		return func(yield func(Object, error) bool) { yield(Object{}, err) }
	}
	return store.List(ctx, strings.TrimSuffix(folderURL, "/")+"/", glob.Everything)
}

// Glob yields in byte order the objects that match a pattern of *, ?, [a-z],
// {a,b} and **. If there are none it yields ErrNotFound.
func (c *Client) Glob(ctx context.Context, pattern string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		store, err := c.storeOf(pattern)
		if err != nil {
			yield(Object{}, err)
			return
		}
		folder, rest := glob.Split(pattern)
		if IsLocal(pattern) {
			folder, rest = glob.Split(filepath.ToSlash(pattern))
		}
		filter, err := glob.Compile(rest)
		if err != nil {
			yield(Object{}, fmt.Errorf("%s: %w", pattern, err))
			return
		}
		matched := false
		for object, err := range store.List(ctx, folder, filter) {
			if !yield(object, err) || err != nil {
				return
			}
			matched = true
		}
		if !matched {
			yield(Object{}, blob.Errorf(ErrNotFound, "%s: no file matches the pattern", pattern))
		}
	}
}

// ReadAll returns a whole object, in one request.
func (c *Client) ReadAll(ctx context.Context, url string) ([]byte, error) {
	store, err := c.storeOf(url)
	if err != nil {
		return nil, err
	}
	return store.ReadAll(ctx, url)
}

// ReadRange returns exactly length bytes of an object, with 32 more of capacity.
func (c *Client) ReadRange(ctx context.Context, object Object, offset, length int64) ([]byte, error) {
	if _, err := c.storeOf(object.URL); err != nil {
		return nil, err
	}
	if err := (Range{Offset: offset, Length: length}).Check(object); err != nil {
		return nil, err
	}
	piece := blob.Piece{Offset: offset, Into: make([]byte, length, length+blob.SpareBytes)}
	remote, err := backend{c.s3}.Remote(ctx, object)
	switch {
	case err != nil:
	case remote == nil:
		err = local.Read(ctx, object, []blob.Piece{piece})
	case length > 0:
		err = c.scheduler.Read(ctx, object, remote, piece)
	}
	if err != nil {
		return nil, err
	}
	return piece.Into, nil
}

// Usage counts requests and bytes, and prices the requests.
type Usage = blob.Usage

// WithUsage returns a context whose requests and bytes are counted in usage.
func WithUsage(ctx context.Context, usage *Usage) context.Context { return blob.WithUsage(ctx, usage) }

// WithBackground returns a context for maintenance. Its scans give way to those
// of queries, and add nothing to the cache.
func WithBackground(ctx context.Context) context.Context { return blob.WithBackground(ctx) }

// WithLocalGuard returns a context in which guard is asked before any local
// stat, listing or read, whether or not the path exists. It gets the absolute
// path with links resolved, and its error is returned as it is. A nil guard
// allows everything. Writes and deletes are not guarded.
func WithLocalGuard(ctx context.Context, guard func(resolvedPath string) error) context.Context {
	return local.WithGuard(ctx, guard)
}
