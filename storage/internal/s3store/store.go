// Package s3store stores objects in S3.
package s3store

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/schedule"
)

type Credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	Expires                                    time.Time
}
type Config struct {
	Endpoint, Region, Addressing string
	Anonymous                    bool
	Credentials                  func(context.Context) (Credentials, error)
}
type Store struct{}

var errNoS3 = errors.New("this build cannot reach S3")

func New(string, *slog.Logger, Config) (*Store, error)                    { return &Store{}, nil }
func (*Store) Close() error                                               { return nil }
func (*Store) Retrieve()                                                  {}
func (*Store) Configure(string, Config)                                   {}
func (*Store) Open(context.Context, blob.Object) (schedule.Remote, error) { return nil, errNoS3 }
func (*Store) Stat(context.Context, string) (blob.Object, error)          { return blob.Object{}, errNoS3 }
func (*Store) ReadAll(context.Context, string) ([]byte, error)            { return nil, errNoS3 }
func (*Store) Put(context.Context, string, []byte, bool) error            { return errNoS3 }
func (*Store) Create(context.Context, string) (blob.Upload, error)        { return nil, errNoS3 }
func (*Store) Delete(context.Context, []string) error                     { return errNoS3 }
func (*Store) List(context.Context, string, blob.Filter) iter.Seq2[blob.Object, error] {
	return func(yield func(blob.Object, error) bool) { yield(blob.Object{}, errNoS3) }
}
