package exec

import (
	"context"

	"lakesql/exec/internal/write"
	"lakesql/internal/lake"
	"lakesql/internal/vector"
)

// WriteOptions are the resources of a write: Store, Memory, Workers and SpillDir.
type WriteOptions = write.Options

// CheckWriteSpec returns an error unless files can be written as spec asks.
func CheckWriteSpec(spec lake.WriteSpec) error { return write.Check(spec) }

// WriteFiles writes batches as a table's Parquet files, until next returns nil.
// Batches have the types of spec.Columns, and next is called on the caller's
// goroutine. On failure or cancellation it removes what it wrote.
func WriteFiles(ctx context.Context, options WriteOptions, spec lake.WriteSpec, next func() (*vector.Batch, error)) ([]lake.WrittenFile, error) {
	return write.Files(ctx, options, spec, next)
}
