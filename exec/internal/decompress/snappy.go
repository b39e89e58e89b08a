package decompress

import "encoding/binary"

// The kinds of element, which a tag gives in its two lowest bits.
const (
	snappyLiteral = iota
	snappyNearCopy
	snappyCopy
	snappyFarCopy
)

// snappyTag is what the first byte of an element says.
type snappyTag struct {
	// The offset is the next two bytes under offsetMask, plus offsetBase. That of a literal is 0.
	offsetMask, offsetBase uint32
	length                 uint32
	// leastOffset is the least with which one move of 32 bytes does the element.
	leastOffset uint32
}

const (
	longestShortLiteral = 60
	// snappyLookahead is more input than runSnappy reads for an element.
	snappyLookahead = 72
)

var snappyTags = func() (tags [256]snappyTag) {
	for tag := range uint32(256) {
		t := snappyTag{length: tag>>2 + 1}
		switch tag & 3 {
		case snappyNearCopy:
			t = snappyTag{offsetMask: 0xff, offsetBase: tag >> 5 << 8, length: tag>>2&7 + 4}
			t.leastOffset = t.length
		case snappyCopy:
			t.offsetMask, t.leastOffset = 0xffff, t.length
		}
		if t.length > 32 || tag&3 == snappyFarCopy {
			t.leastOffset = 1 << 16
		}
		tags[tag] = t
	}
	return tags
}()

// decodeSnappy lets runSnappy do all that it will, and does the other elements one at a time.
func decodeSnappy(out, in []byte) error {
	_, read := binary.Uvarint(in)
	for written := 0; ; {
		if read+snappyLookahead < len(in) {
			written, read = runSnappy(out, in, written, read, &snappyTags)
		}
		if written > len(out) || read == len(in) && written < len(out) {
			return ErrWrongSize
		}
		if read == len(in) {
			return nil
		}
		kind, tag := in[read]&3, &snappyTags[in[read]]
		length, argumentBytes := int(tag.length), [...]int{max(int(tag.length)-longestShortLiteral, 0), 1, 2, 4}[kind]
		argument, rest, err := cut(in[read+1:], argumentBytes)
		if read += 1 + argumentBytes; kind == snappyLiteral && argumentBytes > 0 {
			length = int(littleEndian(argument)) + 1
		}
		switch offset := int(littleEndian(argument)) + int(tag.offsetBase); {
		case err != nil, kind == snappyLiteral && length > len(rest):
			return errTruncated
		case length > len(out)-written:
			return ErrWrongSize
		case kind == snappyLiteral:
			read += copy(out[written:], rest[:length])
		case offset == 0 || offset > written:
			return errCorrupt
		default:
			for i := written; i < written+length; i++ {
				out[i] = out[i-offset]
			}
		}
		written += length
	}
}
