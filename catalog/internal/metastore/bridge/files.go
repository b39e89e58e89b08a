package bridge

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"sync"

	icebergio "github.com/apache/iceberg-go/io"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
)

// files is the library's file system during one call. It notes the metadata files that the library touches.
type files struct {
	ctx context.Context
	io  fileio.IO
	// onlyLocates stops the library once it has named the file that it would read.
	onlyLocates bool

	opened  string
	written metastore.Version
}

type filesKey struct{}

func (f *files) attach(ctx context.Context) context.Context {
	registerSchemes()
	return context.WithValue(ctx, filesKey{}, f)
}

// registerSchemes uses the only hook that the library has, which is for the whole process.
var registerSchemes = sync.OnceFunc(func() {
	for _, scheme := range []string{"", "file", "s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs", "hdfs"} {
		icebergio.Unregister(scheme)
		icebergio.Register(scheme, func(ctx context.Context, location *url.URL, _ map[string]string) (icebergio.IO, error) {
			if f, ok := ctx.Value(filesKey{}).(*files); ok {
				return f, nil
			} else if location.Scheme == "" || location.Scheme == "file" {
				return icebergio.LocalFS{}, nil
			}
			return nil, icebergio.ErrIOSchemeNotFound
		})
	}
})

func (f *files) Open(url string) (icebergio.File, error) {
	if f.opened = url; f.onlyLocates {
		return nil, errors.ErrUnsupported
	}
	data, err := f.io.ReadAll(f.ctx, url)
	return reader{bytes.NewReader(data)}, err
}

func (f *files) Create(url string) (icebergio.FileWriter, error) {
	return &writer{files: f, url: url}, nil
}

func (f *files) WriteFile(url string, data []byte) error {
	table, err := metadata.Parse(data)
	if err == nil {
		err = f.io.Put(f.ctx, url, data)
	}
	if err == nil {
		f.written = metastore.Version{File: url, Metadata: table}
	}
	return err
}

func (f *files) Remove(string) error { return errors.ErrUnsupported }

type reader struct{ *bytes.Reader }

func (reader) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (reader) Close() error { return nil }

type writer struct {
	bytes.Buffer
	files *files
	url   string
}

func (w *writer) Close() error { return w.files.WriteFile(w.url, w.Bytes()) }
