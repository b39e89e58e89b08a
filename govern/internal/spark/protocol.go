package spark

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	// This registers the protocol's messages, whose Go types the library keeps to itself.
	_ "github.com/apache/spark-connect-go/spark/client/base"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// object is a message of Spark Connect, in its JSON form.
type object = map[string]any

// response holds what we use of an ExecutePlanResponse.
type response struct {
	ArrowBatch        struct{ Data []byte }
	ExecutionProgress struct {
		Stages []struct {
			NumTasks          int64 `json:",string"`
			NumCompletedTasks int64 `json:",string"`
		}
	}
}

func newMessage(name string) (proto.Message, error) {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("spark.connect." + name))
	if err != nil {
		return nil, err
	}
	return kind.New().Interface(), nil
}

// invoke calls a method in a session, and shows each response to receive, which may be nil.
func (c *Client) invoke(ctx context.Context, session, method string, fields object, receive func(response) error) error {
	fields["sessionId"], fields["userContext"], fields["clientType"] = session, object{"userId": c.address.user}, "lakesql"
	text, err := json.Marshal(fields)
	request, requestErr := newMessage(method + "Request")
	reply, replyErr := newMessage(method + "Response")
	if err := errors.Join(err, requestErr, replyErr); err != nil {
		return err
	} else if err := protojson.Unmarshal(text, request); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, metadata.New(c.address.headers)))
	defer cancel()
	stream, err := c.connection.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/spark.connect.SparkConnectService/"+method)
	if err != nil {
		return err
	}
	// With io.EOF, the cause comes from RecvMsg.
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for {
		if err := stream.RecvMsg(reply); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if receive == nil {
			continue
		}
		var decoded response
		if text, err = protojson.Marshal(reply); err != nil {
			return err
		} else if err := json.Unmarshal(text, &decoded); err != nil {
			return err
		} else if err := receive(decoded); err != nil {
			return err
		}
	}
}

// Rows are a small result. Each has its values by their columns' names: int64, float64, bool, string or nil.
type Rows []map[string]any

func (r *Rows) addBatch(arrowStream []byte) error {
	if len(arrowStream) == 0 {
		return nil
	}
	reader, err := ipc.NewReader(bytes.NewReader(arrowStream))
	if err != nil {
		return fmt.Errorf("its result can't be read: %w", err)
	}
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			row := map[string]any{}
			for column, values := range batch.Columns() {
				value := values.GetOneForMarshal(i)
				if narrow, ok := value.(int32); ok {
					value = int64(narrow)
				}
				row[batch.ColumnName(column)] = value
			}
			*r = append(*r, row)
		}
	}
	return reader.Err()
}
