package hdfsstore

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"lakesql/storage/internal/blob"
)

// The client library's Rename always overwrites. So the one call that doesn't is
// made here, in Hadoop's RPC protocol without authentication.
const (
	preamble       = "hrpc\x09\x00\x00"
	clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	// contextCallID marks the packet that says who is calling.
	contextCallID  = -3
	maxAnswerBytes = 1 << 20

	// The fields of RpcResponseHeaderProto.
	statusField, exceptionField, explanationField = 2, 4, 5
)

var (
	errPassive       = errors.New("the name node isn't active")
	errDamagedAnswer = errors.New("the name node's answer is damaged")
)

// renameIfAbsent returns blob.ErrExists if the target does. The name node decides that atomically.
func renameIfAbsent(ctx context.Context, authority, from, to string) error {
	options, err := clientOptions(authority)
	for _, address := range options.Addresses {
		if err = askToRename(ctx, address, options.User, from, to); !errors.Is(err, errPassive) {
			break
		}
	}
	return err
}

func askToRename(ctx context.Context, address, user, from, to string) error {
	connection, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w: %w", errPassive, err)
	}
	defer func() { _ = connection.Close() }() // the answer has been read
	clientID := rand.Text()[:16]
	header := func(callID int64) message {
		const protocolBuffers, finalPacket = 2, 0
		return message{}.number(1, protocolBuffers).number(2, finalPacket).number(3, protowire.EncodeZigZag(callID)).text(4, clientID)
	}
	caller := message{}.text(2, string(message{}.text(1, user))).text(3, clientProtocol)
	method := message{}.text(1, "rename2").text(2, clientProtocol).number(3, 1)
	withoutOverwriting := message{}.text(1, from).text(2, to).number(3, 0)
	if err := connection.SetDeadline(time.Now().Add(stallTimeout)); err != nil {
		return err
	} else if _, err := connection.Write(slices.Concat([]byte(preamble), packet(header(contextCallID), caller), packet(header(0), method, withoutOverwriting))); err != nil {
		return err
	}
	var length uint32
	if err := binary.Read(connection, binary.BigEndian, &length); err != nil {
		return err
	}
	answer := make([]byte, min(length, maxAnswerBytes))
	if _, err := io.ReadFull(connection, answer); err != nil {
		return err
	}
	return parseAnswer(answer)
}

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func packet(parts ...message) []byte {
	var body []byte
	for _, part := range parts {
		body = protowire.AppendBytes(body, part)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// parseAnswer returns nil only for a success.
func parseAnswer(answer []byte) error {
	header, _ := protowire.ConsumeBytes(answer)
	fields := map[protowire.Number][]byte{}
	for len(header) > 0 {
		field, _, length := protowire.ConsumeField(header)
		if length < 0 {
			return errDamagedAnswer
		}
		fields[field], header = header[min(protowire.SizeTag(field), length):length], header[length:]
	}
	status, length := protowire.ConsumeVarint(fields[statusField])
	exception, _ := protowire.ConsumeString(fields[exceptionField])
	explanation, _ := protowire.ConsumeString(fields[explanationField])
	explanation, _, _ = strings.Cut(explanation, "\n")
	switch {
	case length < 0:
		return errDamagedAnswer
	case status == 0:
		return nil
	case strings.HasSuffix(exception, ".FileAlreadyExistsException"):
		return blob.Errorf(blob.ErrExists, "the file already exists")
	case strings.HasSuffix(exception, ".StandbyException"):
		return errPassive
	}
	return fmt.Errorf("%s: %s", exception, explanation)
}
