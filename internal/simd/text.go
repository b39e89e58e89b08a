package simd

import (
	"strings"
	"unsafe"
)

// Index is strings.Index, and several times faster on the short texts of a column.
func Index(text, needle string) int {
	const (
		mostNeedleBytes = 32 // bounds the work on text that almost matches everywhere
		overreadBytes   = 31
		pageBytes       = 4096
	)
	if len(text) < len(needle) {
		return -1
	}
	// Reading past the text is harmless within the page of memory that it ends in.
	last := uintptr(unsafe.Pointer(unsafe.StringData(text))) + uintptr(len(text)) - 1
	if !isAccelerated || len(needle) == 0 || len(needle) > mostNeedleBytes || last%pageBytes+overreadBytes >= pageBytes {
		return strings.Index(text, needle)
	}
	return indexAVX2(text, needle)
}
