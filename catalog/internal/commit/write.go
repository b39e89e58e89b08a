package commit

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"lakesql/internal/lake"
	"lakesql/internal/types"
)

// The errors.
var (
	ErrConflict       = errors.New("conflict")
	ErrOutcomeUnknown = errors.New("unknown")
)

// Statement picks the table property that sets a Write's isolation level.
type Statement string

// The kinds of statement. An Insert is always serializable.
const (
	Insert Statement = ""
	Delete Statement = "delete"
	Update Statement = "update"
	Merge  Statement = "merge"
)

// Write is what one statement does to a table's rows. Its predicates number the
// columns as the table's current schema does, and lake.And{} means all rows.
type Write struct {
	Statement Statement
	// Branch is main when it is empty.
	Branch string
	// Files are the new data files, written to the transaction's WriteSpec.
	Files []lake.WrittenFile

	// Deletes gives the positions to delete, by the URL of their data file.
	Deletes map[string]*roaring64.Bitmap
	// WritePositionDeletes writes the delete file of one data file, in tables of
	// format 2. It is called concurrently.
	WritePositionDeletes func(ctx context.Context, spec lake.WriteSpec, partition []types.Value, dataPath string, positions []int64) (lake.WrittenFile, error)

	// Overwrite removes the rows that match it, which must be whole files.
	Overwrite lake.Predicate
	// OverwritePartitions removes the rows of each partition that Files adds to.
	OverwritePartitions bool

	// Read covers every row of this table that the outcome depends on. Nil means
	// none, or all if there are Deletes.
	Read lake.Predicate
	// RowByRow promises that the fate of each row depended on no other row of
	// this table, so that others may delete other rows meanwhile.
	RowByRow bool
}
