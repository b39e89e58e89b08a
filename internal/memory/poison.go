package memory

import "testing"

// Tests scribble over recycled buffers, so that a stale reference shows.
var poisonRecycled = testing.Testing()

func poison(buffer []byte) {
	if !poisonRecycled {
		return
	}
	buffer[0] = 0xdb
	for done := 1; done < len(buffer); done *= 2 {
		copy(buffer[done:], buffer[:done])
	}
}
