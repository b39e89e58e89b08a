// Package positions reads and writes the files that delete rows by position:
// Parquet files in format 2, and deletion vectors in format 3.
//
// What it writes is about one data file, and holds all of that file's deleted
// positions, so that a data file needs one delete file however often it changes.
package positions

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go"

	"lakesql/catalog/internal/manifest"
	"lakesql/internal/deletionvector"
	"lakesql/internal/sqlerr"
	"lakesql/storage"
)

const batchRows = 4096

// row is a row of a position delete file.
type row struct {
	Path     string `parquet:"file_path,dict,id(2147483546)"`
	Position int64  `parquet:"pos,id(2147483545)"`
}

type byPath = map[string]*roaring64.Bitmap

// Reader reads each delete file once. It is safe for concurrent use.
type Reader struct {
	Store manifest.Store
	files sync.Map // of func() (byPath, error), by path
}

// Deleted returns the positions of a data file that any of deletes names.
// Equality deletes among them are left out.
func (r *Reader) Deleted(ctx context.Context, dataPath string, deletes []manifest.Entry) (*roaring64.Bitmap, error) {
	all := roaring64.New()
	for _, entry := range deletes {
		if entry.Content != manifest.PositionDeletes {
			continue
		}
		rows, err := r.read(ctx, entry.File, dataPath)
		if err != nil {
			return nil, fmt.Errorf("reading the deletes in %s: %w", entry.Path, err)
		} else if rows != nil {
			all.Or(rows)
		}
	}
	return all, nil
}

func (r *Reader) read(ctx context.Context, file *manifest.File, dataPath string) (*roaring64.Bitmap, error) {
	url := r.Store.URL(file.Path)
	if file.IsVector() {
		if file.Offset < 0 || file.Length <= 0 || file.Length > file.SizeBytes-file.Offset {
			return nil, errors.New("the deletion vector lies outside the file")
		}
		blob, err := r.Store.IO.ReadRange(ctx, storage.Object{URL: url, SizeBytes: file.SizeBytes}, file.Offset, file.Length)
		if err != nil {
			return nil, err
		}
		return deletionvector.Parse(blob)
	} else if file.Format != manifest.Parquet {
		return nil, sqlerr.New(sqlerr.NotSupported, "it is in %s format, and lakesql reads only Parquet", file.Format)
	}
	once, _ := r.files.LoadOrStore(url, sync.OnceValues(func() (byPath, error) {
		data, err := r.Store.IO.ReadAll(ctx, url)
		if err != nil {
			return nil, err
		}
		return parseParquet(data)
	}))
	rows, err := once.(func() (byPath, error))()
	return rows[dataPath], err
}

func parseParquet(data []byte) (deleted byPath, err error) {
	defer sqlerr.Catch(&err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"file_path", "pos"} {
		if _, found := file.Schema().Lookup(name); !found {
			return nil, fmt.Errorf("it has no column %s", name)
		}
	}
	reader := parquet.NewGenericReader[row](file)
	deleted, batch := byPath{}, make([]row, min(batchRows, max(file.NumRows(), 1)))
	for {
		count, err := reader.Read(batch)
		for _, r := range batch[:count] {
			rows := deleted[r.Path]
			if rows == nil {
				rows = roaring64.New()
				deleted[r.Path] = rows
			}
			rows.Add(uint64(r.Position))
		}
		if errors.Is(err, io.EOF) {
			return deleted, reader.Close()
		} else if err != nil {
			return nil, err
		}
	}
}
