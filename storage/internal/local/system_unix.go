//go:build unix

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func inodeOf(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// syncFolder makes the folder's entries durable, on file systems that can.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	err = folder.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, folder.Close())
}
