package ring

// The layouts and numbers of <linux/io_uring.h>.

const (
	opAsyncCancel = 14
	opConnect     = 16
	opSend        = 26
	opRecv        = 27

	setupCompletionSize = 1 << 3
	enterGetEvents      = 1 << 0
	completionsOverflow = 1 << 1

	featureSingleMap = 1 << 0
	featureNoDrop    = 1 << 1
	featureFastPoll  = 1 << 5

	mapRings       = 0
	mapSubmissions = 0x10000000
)

type submission struct {
	opcode  uint8
	_       [3]byte
	fd      int32
	offset  uint64
	address uint64
	length  uint32
	flags   uint32
	id      uint64
	_       [24]byte
}

// Completion is the outcome of the operation that was queued with ID.
type Completion struct {
	ID uint64
	// Result is a count of bytes, or a negated errno.
	Result int32
	_      uint32
}

type parameters struct {
	submissionEntries, completionEntries uint32
	flags                                uint32
	_                                    [2]uint32
	features                             uint32
	_                                    [4]uint32
	submissions                          struct {
		head, tail, _, _, flags, _, array uint32
		_                                 [3]uint32
	}
	completions struct {
		head, tail, _, _, _, entries uint32
		_                            [4]uint32
	}
}
