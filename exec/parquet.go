package exec

import (
	"context"
	"errors"

	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/storage"
)

// FooterCache keeps parsed Parquet footers by URL and ETag. It is safe for
// concurrent use, and a nil cache keeps nothing.
type FooterCache = scan.FooterCache

// NewFooterCache returns a cache of about limitBytes; 0 means 256 MiB.
func NewFooterCache(limitBytes int64) *FooterCache { return scan.NewFooterCache(limitBytes) }

// OpenParquet returns the table of read_parquet(paths...).
func OpenParquet(ctx context.Context, store *storage.Client, footers *FooterCache, paths []string) (lake.Table, error) {
	return nil, errors.ErrUnsupported
}
