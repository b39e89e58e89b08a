package s3uring_test

import (
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"lakesql/storage/s3uring"
)

// withoutUring runs job on a thread of its own that is denied io_uring, as Docker denies it.
func withoutUring(job func()) error {
	ended := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so no other goroutine gets the thread
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_IO_URING_SETUP, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		}
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			ended <- err
		} else if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			ended <- errno
		} else {
			job()
			ended <- nil
		}
	}()
	return <-ended
}

func TestWithoutUring(t *testing.T) {
	var log strings.Builder
	var auto *s3uring.Downloader
	var autoErr, uringErr error
	if err := withoutUring(func() {
		auto, autoErr = s3uring.New(s3uring.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		_, uringErr = s3uring.New(s3uring.Options{Mode: s3uring.Uring})
	}); err != nil {
		t.Skip("no seccomp here:", err)
	}
	require.ErrorContains(t, uringErr, "io_uring is not available")
	require.NoError(t, autoErr)
	require.Equal(t, s3uring.Portable, auto.Mode())
	require.Equal(t, 1, strings.Count(log.String(), "\n"))
	require.Contains(t, log.String(), "seccomp")
	require.NoError(t, auto.Close())
}
