// Package decompress decodes zstd and Snappy pages, which is most of a scan's work.
//
// A page is the easy case: it is in memory whole, its size is known, and bytes
// past its end may be scribbled on. On amd64 with AVX2 and BMI2, loops that rely
// on this and hardly branch do the work. Everywhere else klauspost/compress
// does, and the tests hold the two to the same results.
//
// No input makes a decoder touch memory outside its input, and its output with the padding.
package decompress

import (
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// PaddingBytes is the spare capacity that an output must have.
const PaddingBytes = 128

// ErrWrongSize reports data that holds more or fewer bytes than the output.
var ErrWrongSize = errors.New("the result differs in size from what the page header says")

var errCorrupt = errors.New("the compressed data is malformed")

// Zstd fills out exactly from one or more frames.
func Zstd(out, in []byte) error {
	if !isAccelerated {
		return libraryZstd(out, in)
	}
	d := zstdDecoders.Get().(*zstdDecoder)
	defer zstdDecoders.Put(d)
	return d.decode(out[:len(out):len(out)+PaddingBytes], in)
}

// Snappy fills out exactly from one block.
func Snappy(out, in []byte) error {
	if size, err := s2.DecodedLen(in); err != nil || size != len(out) {
		return ErrWrongSize
	}
	if !isAccelerated {
		_, err := s2.Decode(out, in)
		return err
	}
	return decodeSnappy(out[:len(out):len(out)+PaddingBytes], in)
}

// A pool, unlike one shared decoder, gives each core back the tables it has in cache.
var (
	zstdDecoders    = sync.Pool{New: func() any { return new(zstdDecoder) }}
	libraryDecoders sync.Pool
)

func libraryZstd(out, in []byte) (err error) {
	const mostWindowBytes = 4 << 30
	decoder, pooled := libraryDecoders.Get().(*zstd.Decoder)
	if !pooled {
		decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false),
			zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(mostWindowBytes))
		if err != nil {
			return fmt.Errorf("starting a decoder: %w", err)
		}
	}
	result, err := decoder.DecodeAll(in, out[:0])
	libraryDecoders.Put(decoder)
	switch {
	case err != nil:
		return err
	case len(result) != len(out):
		return ErrWrongSize
	case len(out) > 0 && &result[0] != &out[0]:
		copy(out, result)
	}
	return nil
}

// littleEndian reads up to eight bytes as a number.
func littleEndian(data []byte) (n uint64) {
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}
