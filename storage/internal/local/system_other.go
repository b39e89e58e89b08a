//go:build !unix

package local

import (
	"io/fs"
	"os"
)

const readFlags = os.O_RDONLY

func inodeOf(fs.FileInfo) uint64 { return 0 }

// syncFolder does nothing, since Windows can't flush a folder.
func syncFolder(string) error { return nil }
