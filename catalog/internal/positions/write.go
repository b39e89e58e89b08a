package positions

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go/puffin"
	"github.com/parquet-go/parquet-go"

	"lakesql/catalog/internal/manifest"
	"lakesql/catalog/internal/metadata"
	"lakesql/internal/deletionvector"
)

// rowPositionFieldID is the reserved id of the column _pos, which a vector is about.
const rowPositionFieldID = 2147483645

// Deletion is all the deleted rows of one data file, of which there is at least one.
type Deletion struct {
	Data *manifest.File
	Rows *roaring64.Bitmap
}

func (d Deletion) describe(path, format string) *manifest.File {
	return &manifest.File{
		Path: path, Format: format, Content: manifest.PositionDeletes, SpecID: d.Data.SpecID, Partition: d.Data.Partition,
		Rows: int64(d.Rows.GetCardinality()), ReferencedPath: d.Data.Path,
	}
}

// Parquet returns the bytes of a position delete file that is to be stored at path.
func Parquet(path string, deletion Deletion) ([]byte, *manifest.File, error) {
	var out bytes.Buffer
	writer := parquet.NewGenericWriter[row](&out, parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1))
	batch := make([]row, 0, min(batchRows, deletion.Rows.GetCardinality()))
	for rows := deletion.Rows.Iterator(); rows.HasNext(); batch = batch[:0] {
		for len(batch) < cap(batch) && rows.HasNext() {
			batch = append(batch, row{deletion.Data.Path, int64(rows.Next())})
		}
		if _, err := writer.Write(batch); err != nil {
			return nil, nil, err
		}
	}
	err := writer.Close()
	file := deletion.describe(path, manifest.Parquet)
	bounds := func(fieldID int, lower, upper string) manifest.ColumnMetrics {
		c := manifest.NoMetrics(fieldID)
		c.Lower, c.Upper, c.HasLower, c.HasUpper = lower, upper, true, true
		return c
	}
	// Readers older than referenced_data_file find the data file by these bounds.
	file.SizeBytes, file.Metrics = int64(out.Len()), manifest.PackMetrics([]manifest.ColumnMetrics{
		bounds(manifest.DeletePathFieldID, deletion.Data.Path, deletion.Data.Path),
		bounds(manifest.DeletePositionFieldID, metadata.EncodeInteger(int64(deletion.Rows.Minimum())), metadata.EncodeInteger(int64(deletion.Rows.Maximum()))),
	})
	return out.Bytes(), file, err
}

// Vectors returns the bytes of a Puffin file that is to be stored at path, and its vectors in order.
func Vectors(path string, deletions []Deletion) ([]byte, []*manifest.File, error) {
	var out bytes.Buffer
	writer, err := puffin.NewWriter(&out)
	if err != nil {
		return nil, nil, err
	}
	files := make([]*manifest.File, len(deletions))
	for i, deletion := range deletions {
		files[i] = deletion.describe(path, manifest.Puffin)
		deletion.Rows.RunOptimize()
		blob, err := deletionvector.Format(deletion.Rows)
		if err != nil {
			return nil, nil, err
		}
		placed, err := writer.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDeletionVector, SnapshotID: manifest.Unknown, SequenceNumber: manifest.Unknown, Fields: []int32{rowPositionFieldID},
			Properties: map[string]string{"referenced-data-file": deletion.Data.Path, "cardinality": strconv.FormatInt(files[i].Rows, 10)},
		}, blob)
		if err != nil {
			return nil, nil, err
		}
		files[i].Offset, files[i].Length = placed.Offset, placed.Length
	}
	err = errors.Join(writer.SetCreatedBy("lakesql"), writer.Finish())
	for _, file := range files {
		file.SizeBytes = int64(out.Len())
	}
	return out.Bytes(), files, err
}
