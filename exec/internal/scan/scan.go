package scan

import (
	"context"
	"errors"

	"lakesql/internal/lake"
	"lakesql/internal/vector"
)

// FooterCache keeps parsed footers.
type FooterCache struct{}

// NewFooterCache returns a cache of about limitBytes; 0 means a default.
func NewFooterCache(limitBytes int64) *FooterCache { return &FooterCache{} }

// Scan is a running scan.
type Scan struct{}

// Start returns at once, and begins planning and fetching in the background.
func Start(ctx context.Context, options Options) *Scan { return &Scan{} }

// AddFilter adds a runtime filter before the first NewReader.
func (s *Scan) AddFilter(f FilterSpec, prune lake.Predicate) {}

// NewReader returns a reader for one worker.
func (s *Scan) NewReader() *Reader { return &Reader{} }

// Close stops the scan.
func (s *Scan) Close() {}

// Stats returns the scan's counters.
func (s *Scan) Stats() Stats { return Stats{} }

// Reader decodes morsels.
type Reader struct{}

// NextMorsel claims the next morsel.
func (r *Reader) NextMorsel(idle func(wait func())) (sequence int64, ok bool, err error) {
	return 0, false, errors.ErrUnsupported
}

// NextBatch returns the morsel's next batch.
func (r *Reader) NextBatch() (*vector.Batch, error) { return nil, errors.ErrUnsupported }

// Close frees the reader.
func (r *Reader) Close() {}
