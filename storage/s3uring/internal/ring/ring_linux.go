package ring

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	submissionEntries = 256
	completionEntries = 2048
)

// Ring is a submission queue and a completion queue, shared with the kernel.
type Ring struct {
	fd     int
	file   *os.File // puts fd in the runtime's poller
	poller syscall.RawConn
	maps   [][]byte

	submissions                           []submission
	submissionHead, submissionTail, flags *atomic.Uint32
	completions                           []Completion
	completionHead, completionTail        *atomic.Uint32

	queued      []submission // not yet in the kernel's queue, which may be full
	interrupted atomic.Bool
}

// New sets up a ring, or says why the system has none.
func New() (*Ring, error) {
	p := parameters{flags: setupCompletionSize, completionEntries: completionEntries}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, submissionEntries, uintptr(unsafe.Pointer(&p)), 0)
	switch errno {
	case 0:
	case unix.EPERM, unix.EACCES, unix.ENOSYS:
		return nil, fmt.Errorf("io_uring_setup: %w (the kernel lacks it, or a seccomp profile "+
			"such as Docker's or the sysctl kernel.io_uring_disabled forbids it)", errno)
	default:
		return nil, fmt.Errorf("io_uring_setup: %w", errno)
	}
	r := &Ring{fd: int(fd)}
	err := unix.SetNonblock(r.fd, true)
	r.file = os.NewFile(fd, "io_uring")
	if err == nil {
		err = r.open(&p)
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("io_uring: %w", err)
	}
	return r, nil
}

func (r *Ring) open(p *parameters) (err error) {
	const needed = featureSingleMap | featureNoDrop | featureFastPoll
	if p.features&needed != needed {
		return errors.New("the kernel is older than 5.7")
	}
	if r.poller, err = r.file.SyscallConn(); err != nil {
		return err
	}
	if err := r.file.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	rings, err := r.mapRegion(mapRings, max(p.submissions.array+4*p.submissionEntries,
		p.completions.entries+uint32(unsafe.Sizeof(Completion{}))*p.completionEntries))
	if err != nil {
		return err
	}
	entries, err := r.mapRegion(mapSubmissions, uint32(unsafe.Sizeof(submission{}))*p.submissionEntries)
	if err != nil {
		return err
	}
	word := func(offset uint32) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Add(rings, offset)) }
	r.submissionHead, r.submissionTail = word(p.submissions.head), word(p.submissions.tail)
	r.completionHead, r.completionTail = word(p.completions.head), word(p.completions.tail)
	r.flags = word(p.submissions.flags)
	r.submissions = unsafe.Slice((*submission)(entries), p.submissionEntries)
	r.completions = unsafe.Slice((*Completion)(unsafe.Add(rings, p.completions.entries)), p.completionEntries)
	for slot := range p.submissionEntries {
		word(p.submissions.array + 4*slot).Store(slot)
	}
	return r.enter(0, 0) // a seccomp profile may allow the setup alone
}

func (r *Ring) mapRegion(offset int64, sizeBytes uint32) (unsafe.Pointer, error) {
	region, err := unix.Mmap(r.fd, offset, int(sizeBytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		return nil, err
	}
	r.maps = append(r.maps, region)
	return unsafe.Pointer(&region[0]), nil
}

// Close frees the ring. Every operation must have completed.
func (r *Ring) Close() {
	for _, region := range r.maps {
		_ = unix.Munmap(region)
	}
	_ = r.file.Close()
}

func (r *Ring) queue(s submission, memory []byte) {
	s.address = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
	r.queued = append(r.queued, s)
}

// Connect queues a connect to a raw socket address.
func (r *Ring) Connect(id uint64, fd int, address []byte) {
	r.queue(submission{opcode: opConnect, id: id, fd: int32(fd), offset: uint64(len(address))}, address)
}

// Send queues a send, which may be short.
func (r *Ring) Send(id uint64, fd int, data []byte) {
	r.queue(submission{opcode: opSend, id: id, fd: int32(fd), length: uint32(len(data)), flags: unix.MSG_NOSIGNAL}, data)
}

// Receive queues a receive. With fill, the kernel goes on by itself until the
// buffer is full, though an old one may still stop short.
func (r *Ring) Receive(id uint64, fd int, buffer []byte, fill bool) {
	s := submission{opcode: opRecv, id: id, fd: int32(fd), length: uint32(min(len(buffer), 1<<30))}
	if fill {
		s.flags = unix.MSG_WAITALL
	}
	r.queue(s, buffer)
}

// Cancel asks for an operation to complete early. Its own completion has ID 0.
func (r *Ring) Cancel(id uint64) {
	r.queued = append(r.queued, submission{opcode: opAsyncCancel, fd: -1, address: id})
}

// Submit hands the queued operations to the kernel, and doesn't wait for them.
// After an error, the rest stay queued for the next call.
func (r *Ring) Submit() error {
	size := uint32(len(r.submissions))
	for {
		head, tail := r.submissionHead.Load(), r.submissionTail.Load()
		moved := 0
		for ; moved < len(r.queued) && tail-head < size; moved, tail = moved+1, tail+1 {
			r.submissions[tail&(size-1)] = r.queued[moved]
		}
		r.queued = r.queued[:copy(r.queued, r.queued[moved:])]
		r.submissionTail.Store(tail)
		if tail == head {
			return nil
		}
		if err := r.enter(tail-head, 0); err != nil {
			return err
		}
	}
}

func (r *Ring) enter(count, flags uint32) error {
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(count), 0, uintptr(flags), 0, 0)
	if errno != 0 && errno != unix.EINTR {
		return fmt.Errorf("io_uring_enter: %w", errno)
	}
	return nil
}

// Ready reports whether Reap would find a completion.
func (r *Ring) Ready() bool {
	return r.completionHead.Load() != r.completionTail.Load() || r.flags.Load()&completionsOverflow != 0
}

// Reap calls handle for each completion that has arrived. Handle may queue operations.
func (r *Ring) Reap(handle func(Completion)) {
	for head, tail := r.completionHead.Load(), r.completionTail.Load(); head != tail; head++ {
		completion := r.completions[head&uint32(len(r.completions)-1)]
		r.completionHead.Store(head + 1)
		handle(completion)
	}
	if r.flags.Load()&completionsOverflow != 0 {
		_ = r.enter(0, enterGetEvents) // on failure the flag stays, and the next Reap tries again
	}
}

// Wait parks the goroutine, holding no thread, until Ready, the deadline or Interrupt.
func (r *Ring) Wait(deadline time.Time) {
	_ = r.file.SetReadDeadline(deadline)
	if !r.interrupted.Swap(false) {
		_ = r.poller.Read(func(uintptr) bool { return r.Ready() })
	}
}

// Interrupt ends the present Wait, or else the next.
func (r *Ring) Interrupt() {
	r.interrupted.Store(true)
	_ = r.file.SetReadDeadline(time.Unix(1, 0))
}
