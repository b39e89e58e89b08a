package transport

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// From RFC 8446.
const (
	recordHeaderBytes = 5
	maxRecordBytes    = 1<<14 + 256

	alertRecord       = 21
	handshakeRecord   = 22
	applicationRecord = 23

	closeNotifyAlert = 0
	keyUpdateHeader  = "\x18\x00\x00\x01"
)

var errBadRecord = errors.New("tls: a record is malformed, or fails its check")

func recordLength(header []byte) int { return int(binary.BigEndian.Uint16(header[3:])) }

// records decrypts what a TLS 1.3 server sends, from the buffer that the ring
// filled straight into the caller's. crypto/tls would copy each byte twice on
// that way. The handshake, certificates and all that is sent stay with it.
type records struct {
	hash     func() hash.Hash
	keyBytes int
	secret   []byte
	aead     cipher.AEAD
	iv       []byte
	nonce    [12]byte
	sequence uint64
	// sawData is set once crypto/tls has missed a record, and so can't read a later one.
	sawData bool
	// rekeyed connections aren't reused, since the peer may expect a new key from us too.
	rekeyed bool
}

// secretCatcher is a key log that keeps the server's traffic secret.
type secretCatcher struct {
	next   io.Writer
	server []byte
}

func (s *secretCatcher) Write(line []byte) (int, error) {
	if fields := strings.Fields(string(line)); len(fields) == 3 && fields[0] == "SERVER_TRAFFIC_SECRET_0" {
		s.server, _ = hex.DecodeString(fields[2])
	}
	if s.next != nil {
		return s.next.Write(line)
	}
	return len(line), nil
}

// newRecords returns nil unless the connection uses TLS 1.3 with AES-GCM.
func newRecords(state tls.ConnectionState, secret []byte) *records {
	r := &records{secret: secret}
	switch state.CipherSuite {
	case tls.TLS_AES_128_GCM_SHA256:
		r.hash, r.keyBytes = sha256.New, 16
	case tls.TLS_AES_256_GCM_SHA384:
		r.hash, r.keyBytes = sha512.New384, 32
	}
	if r.hash == nil || secret == nil || r.deriveKey() != nil {
		return nil
	}
	return r
}

func (r *records) expand(label string, length int) ([]byte, error) {
	label = "tls13 " + label
	return hkdf.Expand(r.hash, r.secret, string([]byte{0, byte(length), byte(len(label))})+label+"\x00", length)
}

func (r *records) deriveKey() error {
	key, keyErr := r.expand("key", r.keyBytes)
	iv, ivErr := r.expand("iv", len(r.nonce))
	block, err := aes.NewCipher(key)
	if err := errors.Join(keyErr, ivErr, err); err != nil {
		return err
	}
	r.iv, r.sequence = iv, 0
	r.aead, err = cipher.NewGCM(block)
	return err
}

func (r *records) rekey() (err error) {
	r.rekeyed, r.sawData = true, true
	if r.secret, err = r.expand("traffic upd", len(r.secret)); err != nil {
		return err
	}
	return r.deriveKey()
}

// open checks a whole record, and appends its content to into.
func (r *records) open(into, record []byte) (content []byte, kind byte, err error) {
	copy(r.nonce[:], r.iv)
	binary.BigEndian.PutUint64(r.nonce[4:], binary.BigEndian.Uint64(r.iv[4:])^r.sequence)
	r.sequence++
	content, err = r.aead.Open(into, r.nonce[:], record[recordHeaderBytes:], record[:recordHeaderBytes])
	if content = bytes.TrimRight(content, "\x00"); err != nil || len(content) == 0 {
		return nil, 0, errBadRecord
	}
	return content[:len(content)-1], content[len(content)-1], nil
}

// openRecords feeds the parser with the whole records in the input.
func (c *conn) openRecords() error {
	for !c.parser.Finished() && len(c.input) >= recordHeaderBytes {
		length := recordLength(c.input)
		if c.input[0] != applicationRecord || length > maxRecordBytes {
			return errBadRecord
		}
		if len(c.input) < recordHeaderBytes+length {
			return nil
		}
		record := c.input[:recordHeaderBytes+length]
		c.input = c.input[len(record):]
		if err := c.openRecord(record); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) openRecord(record []byte) error {
	r := c.records
	space, _ := c.parser.Space()
	into := record[recordHeaderBytes:recordHeaderBytes] // in place
	fits := len(record)-recordHeaderBytes-r.aead.Overhead() <= len(space)
	if fits {
		into = space[:0]
	} else if !r.sawData {
		into = nil // crypto/tls may need the record as it came
	}
	content, kind, err := r.open(into, record)
	switch {
	case err != nil:
		return err
	case kind == applicationRecord:
		if r.sawData = true; fits {
			return c.parser.Advance(len(content))
		}
		return c.parser.Take(content)
	case kind == handshakeRecord && len(content) == len(keyUpdateHeader)+1 && bytes.HasPrefix(content, []byte(keyUpdateHeader)):
		return r.rekey()
	case kind == handshakeRecord && r.sawData:
		return nil // a late session ticket, which can be done without
	case kind == handshakeRecord:
		return c.passOn(record)
	case kind == alertRecord && len(content) == 2 && content[1] == closeNotifyAlert:
		return c.parser.End()
	case kind == alertRecord:
		return fmt.Errorf("tls: the server sent the alert %x", content)
	}
	return errBadRecord
}

// passOn gives crypto/tls a session ticket, which shortens later handshakes.
func (c *conn) passOn(record []byte) error {
	rest := c.input
	c.input = record
	_, err := c.tls.Read(make([]byte, 1))
	if c.input = rest; errors.Is(err, errDrained) {
		return nil
	}
	return err
}
