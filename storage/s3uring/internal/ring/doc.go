// Package ring is the part of Linux's io_uring that sockets need.
//
// The kernel keeps the address of an operation's memory until that operation's
// completion is reaped, even after a cancel. The caller keeps it pinned so long.
// A Ring is not safe for concurrent use, apart from Ready, Wait and Interrupt.
package ring
