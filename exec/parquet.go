package exec

import (
	"context"

	"lakesql/exec/internal/fileset"
	"lakesql/exec/internal/scan"
	"lakesql/internal/lake"
	"lakesql/storage"
)

// FooterCache keeps parsed Parquet footers by URL and ETag. It is safe for
// concurrent use, and a nil cache keeps nothing.
type FooterCache = scan.FooterCache

// NewFooterCache returns a cache of about limitBytes; 0 means 256 MiB.
func NewFooterCache(limitBytes int64) *FooterCache { return scan.NewFooterCache(limitBytes) }

// OpenParquet returns the table of read_parquet(paths...): the Parquet files that
// the paths name as files, folders or globs, with their columns united by name
// and a column for each key of k=v folders. The table holds the files' footers
// and the bodies of small remote ones, so open it anew for each statement.
func OpenParquet(ctx context.Context, store *storage.Client, footers *FooterCache, paths []string) (lake.Table, error) {
	table, err := fileset.Open(ctx, store, footers, paths)
	if err != nil {
		return nil, err
	}
	return table, nil
}
