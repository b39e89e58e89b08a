package storage

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"lakesql/storage/internal/cache"
	"lakesql/storage/internal/schedule"
	"lakesql/storage/s3uring"
)

const (
	defaultCacheMemoryBytes = 256 << 20
	maxMinRequestBytes      = 64 << 20
	mostRequests            = 4096
)

// Options configure a Client. The zero value has no cache, and is otherwise the fastest.
type Options struct {
	// IO is how downloads run: "uring", "portable", or "auto" (also when
	// empty), which is io_uring where the system allows it.
	IO string
	// Logger is told why "auto" fell back, or why the cache has no disk. Nil means slog's default.
	Logger *slog.Logger
	S3     S3Config
	// EncryptionKey, of 16, 24 or 32 bytes, is handed to those who read and write Parquet through the client.
	EncryptionKey []byte
	Tuning
}

// Tuning trades speed, cost and local space. None of it changes what is read.
type Tuning struct {
	// CacheBytes bounds the cache of remote bytes. 0 turns it off.
	CacheBytes int64
	// CacheDir holds the cache across restarts. Without one it stays in memory.
	CacheDir string
	// CacheMemoryBytes bounds the part of the cache that is in memory. It defaults to 256 MiB.
	CacheMemoryBytes int64

	// MinRequestBytes makes requests at least this large where there is so much
	// to read, and merges ranges up to half as far apart: fewer requests, more waiting.
	MinRequestBytes int64
	// MaxRequests is how many requests scans keep in flight. It defaults to 256.
	MaxRequests int
	// Disabled names techniques to do without: "hedging", "overpreparation" or "adaptivity".
	Disabled []string
}

var techniques = []string{"hedging", "overpreparation", "adaptivity"}

func (t Tuning) check() error {
	for _, name := range t.Disabled {
		if !slices.Contains(techniques, name) {
			return fmt.Errorf("cannot disable %q: there are %s", name, strings.Join(techniques, ", "))
		}
	}
	switch {
	case t.CacheBytes < 0 || t.CacheMemoryBytes < 0:
		return errors.New("the cache's size cannot be negative")
	case t.MinRequestBytes < 0 || t.MinRequestBytes > maxMinRequestBytes:
		return errors.New("the least size of a request must lie between 0 and 64 MiB")
	case t.MaxRequests < 0 || t.MaxRequests > mostRequests:
		return fmt.Errorf("the number of requests in flight must lie between 1 and %d", mostRequests)
	}
	return nil
}

func (t Tuning) scheduling() schedule.Settings {
	return schedule.Settings{
		MinRequestBytes: t.MinRequestBytes, MaxRequests: t.MaxRequests,
		NoOverpreparation: slices.Contains(t.Disabled, "overpreparation"), NoAdaptivity: slices.Contains(t.Disabled, "adaptivity"),
	}
}

// downloading settles the I/O mode. Rings are set up on first use, but a mode that can't work must fail now.
func (o Options) downloading() (s3uring.Options, error) {
	trial, err := s3uring.New(s3uring.Options{Mode: s3uring.Mode(o.IO), Logger: o.Logger})
	if err != nil {
		return s3uring.Options{}, err
	}
	// Footers, and queries that take their share, come on top of what the scans keep in flight.
	return s3uring.Options{
		Mode: trial.Mode(), Logger: o.Logger, MaxInFlight: 2 * o.MaxRequests, NoHedging: slices.Contains(o.Disabled, "hedging"),
	}, trial.Close()
}

func (o Options) newCache() *cache.Cache {
	if o.CacheBytes == 0 {
		return nil
	}
	return cache.New(cache.Options{
		MemoryBytes: min(o.CacheBytes, cmp.Or(o.CacheMemoryBytes, defaultCacheMemoryBytes)),
		DiskBytes:   o.CacheBytes, Dir: o.CacheDir, Logger: cmp.Or(o.Logger, slog.Default()),
	})
}
