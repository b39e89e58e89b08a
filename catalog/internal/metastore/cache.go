package metastore

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"lakesql/catalog/internal/fileio"
)

// CachedTables bounds the parsed metadata that a back end keeps.
const CachedTables = 256

// Cache keeps the newest version of the tables that were used last, for a back
// end that holds only the names of metadata files.
type Cache struct {
	io       fileio.IO
	versions *lru.Cache[string, Version]
}

// NewCache returns an empty cache.
func NewCache(io fileio.IO) *Cache {
	versions, _ := lru.New[string, Version](CachedTables) // the only error is for a size that isn't positive
	return &Cache{io, versions}
}

// Load returns the version that currentFile names.
func (c *Cache) Load(ctx context.Context, name Name, currentFile func(context.Context, Name) (string, error)) (Version, error) {
	file, err := currentFile(ctx, name)
	for err == nil {
		if version, ok := c.versions.Get(name.String()); ok && version.File == file {
			return version, nil
		}
		version, readErr := ReadMetadata(ctx, c.io, file)
		if readErr == nil {
			c.Add(name, version)
			return version, nil
		}
		// Later commits may have deleted the file since its name was read.
		unreadable := file
		if file, err = currentFile(ctx, name); file == unreadable {
			err = readErr
		}
	}
	return Version{}, err
}

// Add remembers a version.
func (c *Cache) Add(name Name, version Version) { c.versions.Add(name.String(), version) }
