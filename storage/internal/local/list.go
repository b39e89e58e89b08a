package local

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lakesql/storage/internal/blob"
)

var errStopped = errors.New("the reader stopped")

// List yields the matching files under a folder. It follows symbolic links,
// except those that lead back to a folder being listed.
func (Store) List(ctx context.Context, folder string, filter blob.Filter) iter.Seq2[blob.Object, error] {
	return func(yield func(blob.Object, error) bool) {
		path, err := Path(folder)
		if err == nil {
			w := walk{ctx: ctx, root: folder, filter: filter, yield: yield}
			err = w.visit(path, "", nil)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(blob.Object{}, err)
		}
	}
}

type walk struct {
	ctx    context.Context
	root   string
	filter blob.Filter
	yield  func(blob.Object, error) bool
}

type entry struct {
	name string      // a folder's ends in a slash, so that entries sort as whole paths do
	info fs.FileInfo // of a file
}

func (w *walk) visit(path, relative string, ancestors []fs.FileInfo) error {
	path, err := permit(w.ctx, path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if isMissing(err) {
		return nil
	} else if err != nil {
		return describe(w.root+relative, err)
	}
	if !info.IsDir() || slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return nil
	}
	entries, err := w.read(path, relative)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.info == nil {
			if err := w.visit(filepath.Join(path, e.name), relative+e.name, append(ancestors, info)); err != nil {
				return err
			}
		} else if !w.yield(objectOf(w.root+relative+e.name, e.info), nil) {
			return errStopped
		}
	}
	return nil
}

// read returns, sorted, the entries of one folder that the filter wants.
func (w *walk) read(path, relative string) ([]entry, error) {
	found, err := os.ReadDir(path)
	if err != nil && !isMissing(err) {
		return nil, describe(w.root+relative, err)
	}
	var entries []entry
	for _, item := range found {
		name, itemPath := item.Name(), filepath.Join(path, item.Name())
		matches, mayHold := w.filter.Matches(relative+name), w.filter.MayHold(relative+name)
		if !matches && (!mayHold || item.Type().IsRegular()) {
			continue
		}
		if item.Type()&fs.ModeSymlink != 0 {
			if itemPath, err = permit(w.ctx, itemPath); err != nil {
				return nil, err
			}
		}
		switch info, err := os.Stat(itemPath); {
		case isMissing(err):
		case err != nil:
			return nil, describe(w.root+relative+name, err)
		case info.IsDir() && mayHold:
			entries = append(entries, entry{name: name + "/"})
		case info.Mode().IsRegular() && matches:
			entries = append(entries, entry{name, info})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}
