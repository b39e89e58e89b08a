package exec

import (
	"context"

	"lakesql/exec/internal/write"
	"lakesql/internal/lake"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// WriteOptions are the resources of a write: Store, Memory, Workers and SpillDir.
type WriteOptions = write.Options

// PositionDelete names rows of one data file, by DataPath and Positions.
type PositionDelete = write.PositionDelete

// CheckWriteSpec returns an error unless files can be written as spec asks.
func CheckWriteSpec(spec lake.WriteSpec) error { return write.Check(spec) }

// WriteFiles writes batches as a table's Parquet files, until next returns nil.
// Batches have the types of spec.Columns, and next is called on the caller's
// goroutine. On failure or cancellation it removes what it wrote.
func WriteFiles(ctx context.Context, options WriteOptions, spec lake.WriteSpec, next func() (*vector.Batch, error)) ([]lake.WrittenFile, error) {
	return write.Files(ctx, options, spec, next)
}

// WritePositionDeletes writes one Iceberg position delete file for a partition
// of the table that spec describes.
func WritePositionDeletes(ctx context.Context, options WriteOptions, spec lake.WriteSpec, partition []types.Value, deletes []PositionDelete) (lake.WrittenFile, error) {
	return write.PositionDeletes(ctx, options, spec, partition, deletes)
}
