package parquet

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"lakesql/internal/memory"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// selection names count values of a page: those from first on or, if there are
// picks, those at first plus each pick. Picks ascend.
type selection struct {
	first, count int
	picks        []int32
}

// end returns the number after that of the last value selected.
func (s selection) end() int {
	if s.picks == nil {
		return s.first + s.count
	}
	return s.first + int(s.picks[s.count-1]) + 1
}

// span locates a byte array in a page.
type span struct{ offset, length uint32 }

// values decodes the values of one page, forward only. Every encoding comes down to one of:
//
//   - codes into a dictionary (booleans too);
//   - values of one width, side by side;
//   - byte arrays, each after its length;
//   - byte arrays side by side, whose ends are listed.
type values struct {
	env    *Env
	leaf   *leaf
	origin origin

	dictionary *vector.Vector
	codes      hybrid

	data    []byte
	ends    []uint32
	hasEnds bool
	// The byte array numbered nextIndex has its length at nextOffset.
	nextIndex, nextOffset int

	// copyText makes strings copies, and not views into the page.
	copyText bool
	// lent says that the vector being filled points into the page. Its buffers
	// then wait in retired until that vector is done with.
	lent    bool
	retired [][]byte

	transcoded []byte
	deltas     []int64
	scratch    struct {
		codes, unpacked []uint32
		spans           []span
		bytes           []byte
	}
}

var booleans = vector.FromValues(types.BoolType, []types.Value{types.BoolValue(false), types.BoolValue(true)})

// open starts on a page's values, of which there are at most limit.
func (v *values) open(data []byte, encoding format.Encoding, limit int, chunk *ChunkData) {
	v.retire(&v.transcoded)
	v.data, v.dictionary, v.hasEnds, v.nextIndex, v.nextOffset, v.lent = data, nil, false, 0, 0, false
	physical := v.leaf.physical
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	switch {
	case len(data) == 0: // all NULL, and writers differ in what else they leave out
	case encoding == format.RLEDictionary, encoding == format.PlainDictionary:
		v.dictionary, v.codes = chunk.sharedDictionary(v.env), newHybrid(data[1:], uint(data[0]))
	case encoding == format.Plain && physical == format.Boolean:
		v.dictionary, v.codes = booleans, hybrid{width: 1, end: 8 * len(data), packed: data}
	case encoding == format.RLE && physical == format.Boolean:
		encoded, _ := cutPrefixed(data)
		v.dictionary, v.codes = booleans, newHybrid(encoded, 1)
	case encoding == format.Plain:
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		v.openDeltaIntegers(limit)
	case encoding == format.DeltaLengthByteArray && isBytes:
		v.openDeltaLengths(limit)
	case encoding == format.DeltaByteArray && isBytes:
		v.openDeltaPrefixes(limit)
	case encoding == format.ByteStreamSplit && v.leaf.width > 0 && physical != format.Boolean:
		v.openStreams()
	default:
		reject("the encoding %s (%d) is not supported for %s", encoding, encoding, physical)
	}
}

// retire sets a buffer of the current page aside if a vector points into it.
func (v *values) retire(buffer *[]byte) {
	if v.lent && *buffer != nil {
		v.retired, *buffer = append(v.retired, *buffer), nil
	}
}

// begin readies out for n values. It ends the life of the vector filled before.
func (v *values) begin(out *vector.Vector, n int, keepCodes bool) {
	v.freeRetired()
	if keepCodes && v.dictionary != nil && v.dictionary.Len > 0 {
		out.ResetDictionary(v.dictionary, n)
	} else {
		out.ResetAs(v.leaf.typ, narrowPhysical(v.leaf.typ), n)
	}
}

func (v *values) freeRetired() {
	for _, buffer := range v.retired {
		memory.Free(v.env.Memory, buffer)
	}
	clear(v.retired)
	v.retired, v.lent = v.retired[:0], false
}

func (v *values) free() {
	v.freeRetired()
	memory.Free(v.env.Memory, v.transcoded)
	memory.Free(v.env.Memory, v.deltas)
	memory.Free(v.env.Memory, v.ends)
	v.transcoded, v.deltas, v.ends, v.data = nil, nil, nil, nil
}

// decode stores the selected values in out, from row at on. The rows before at are filled.
func (v *values) decode(out *vector.Vector, at int, s selection) {
	if s.count == 0 {
		return
	}
	if out.Encoding == vector.Dictionary && out.Dict != v.dictionary {
		flatten(out, at)
	}
	switch {
	case out.Encoding == vector.Dictionary:
		codes := out.Codes[at : at+s.count]
		v.readCodes(codes, s)
		checkCodes(codes, out.Dict.Len)
	case v.dictionary != nil:
		codes := sized(&v.scratch.codes, s.count)
		v.readCodes(codes, s)
		lookUp(out, at, v.dictionary, codes)
	case v.leaf.form == formBytes:
		v.decodeText(out, at, v.locate(s))
	case v.leaf.width == 0:
		v.decodeDecimals(out, at, v.locate(s))
	default:
		v.decodeFixed(out, at, v.compact(s))
	}
}

func (v *values) readCodes(out []uint32, s selection) {
	// Unpacking everything costs about a twelfth as much for each value as picking one.
	const unpackAllWithin = 12
	if s.picks == nil {
		v.codes.read(out, s.first)
		return
	}
	start := s.first + int(s.picks[0])
	length := s.end() - start
	if length > unpackAllWithin*s.count {
		v.codes.pick(out, s.first, s.picks)
		return
	}
	unpacked := sized(&v.scratch.unpacked, length)
	v.codes.read(unpacked, start)
	pickFrom(out, unpacked, -int(s.picks[0]), s.picks)
}

// compact returns the bytes of the selected values of a fixed width, side by side.
func (v *values) compact(s selection) []byte {
	width := v.leaf.width
	if s.end() > len(v.data)/width {
		corrupt("a page has fewer values than its header says")
	}
	if s.picks == nil {
		return v.data[s.first*width : s.end()*width]
	}
	out := sized(&v.scratch.bytes, s.count*width+paddingBytes)[:s.count*width]
	switch width {
	case 4:
		pickFrom(cast[uint32](out), cast[uint32](v.data), s.first, s.picks)
	case 8:
		pickFrom(cast[uint64](out), cast[uint64](v.data), s.first, s.picks)
	default:
		for i, pick := range s.picks {
			copy(out[i*width:][:width], v.data[(s.first+int(pick))*width:])
		}
	}
	return out
}

// locate returns where the selected byte arrays lie.
func (v *values) locate(s selection) []span {
	spans, width := sized(&v.scratch.spans, s.count), v.leaf.width
	picks := s.picks
	if picks == nil {
		picks = vector.AllRows(s.count)
	}
	switch {
	case width > 0 && s.end() > len(v.data)/width, v.hasEnds && s.end() >= len(v.ends):
		corrupt("a page has fewer values than its header says")
	case width > 0:
		for i, pick := range picks {
			spans[i] = span{uint32((s.first + int(pick)) * width), uint32(width)}
		}
	case v.hasEnds:
		for i, pick := range picks {
			index := s.first + int(pick)
			spans[i] = span{v.ends[index], v.ends[index+1] - v.ends[index]}
		}
	default:
		v.walk(spans, s.first, picks)
	}
	return spans
}

// walk follows the lengths of PLAIN byte arrays.
func (v *values) walk(spans []span, first int, picks []int32) {
	data, index, offset := v.data, v.nextIndex, v.nextOffset
	spans = spans[:len(picks)]
	for i, pick := range picks {
		var length uint32
		for wanted := first + int(pick); index <= wanted; index++ {
			if offset+4 > len(data) {
				corrupt("a byte array runs past the end of its page")
			}
			length = binary.LittleEndian.Uint32(data[offset : offset+4])
			offset += 4 + int(length)
		}
		spans[i] = span{uint32(offset) - length, length}
	}
	if offset > len(data) {
		corrupt("a byte array runs past the end of its page")
	}
	v.nextIndex, v.nextOffset = index, offset
}

func (v *values) decodeText(out *vector.Vector, at int, spans []span) {
	data := v.data
	if v.copyText {
		for i, s := range spans {
			out.SetBytes(at+i, data[s.offset:][:s.length])
		}
		return
	}
	v.lent = true
	buffer := len(out.Buffers) - 1
	if buffer < 0 || unsafe.SliceData(out.Buffers[buffer]) != unsafe.SliceData(data) {
		buffer = out.AddBuffer(data)
	}
	makeViews(out.Views[at:], data, buffer, spans)
}

// inlineMasks keep the bytes of a view that belong to a short string of each length.
var inlineMasks = func() (masks [vector.InlineBytes + 1]vector.View) {
	for length := range masks {
		masks[length] = vector.View{Head: 1<<(32+8*min(length, 4)) - 1, Tail: 1<<(8*max(length-4, 0)) - 1}
	}
	return masks
}()

func makeViews(out []vector.View, data []byte, buffer int, spans []span) {
	out = out[:len(spans)]
	for i, s := range spans {
		offset := int(s.offset)
		if offset+vector.InlineBytes > len(data) {
			out[i] = vector.MakeView(data[offset:][:s.length], buffer, offset)
			continue
		}
		front := data[offset : offset+vector.InlineBytes]
		mask := inlineMasks[min(s.length, vector.InlineBytes)]
		tail := binary.LittleEndian.Uint64(front[4:]) & mask.Tail
		if s.length > vector.InlineBytes {
			tail = uint64(buffer) | uint64(offset)<<32
		}
		out[i] = vector.View{Head: (uint64(s.length) | uint64(binary.LittleEndian.Uint32(front))<<32) & mask.Head, Tail: tail}
	}
}

// sized returns n dirty values, in *buffer if they fit there.
func sized[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}

// cast reads a slice as one of another type without pointers.
func cast[To, From any](from []From) []To {
	var a From
	var b To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), len(from)*int(unsafe.Sizeof(a))/int(unsafe.Sizeof(b)))
}

func pickFrom[T any](out, values []T, base int, picks []int32) {
	out = out[:len(picks)]
	for i, pick := range picks {
		out[i] = values[base+int(pick)]
	}
}
