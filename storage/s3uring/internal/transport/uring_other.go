//go:build !linux

package transport

import "errors"

// NewUring fails, since this isn't Linux.
func NewUring(Config) (Transport, error) { return nil, errors.New("io_uring exists only on Linux") }
