// Package avrofile reads Avro container files into structs, whichever version of
// a schema wrote them.
package avrofile

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// rawValues makes values decode as they are stored, not as times and fractions.
var rawValues = func() (options []avro.SchemaOpt) {
	for _, logical := range []string{"date", "time-micros", "timestamp-millis", "local-timestamp-millis", "timestamp-micros", "timestamp-nanos", "local-timestamp-micros", "local-timestamp-nanos", "decimal", "uuid"} {
		options = append(options, avro.CustomType{LogicalType: logical})
	}
	return append(options, avro.WithLaxNames(nil))
}()

// Open starts reading records of type T. Fields that T lacks are skipped.
func Open[T any](data []byte) (*ocf.Reader, error) {
	return ocf.NewReader(bytes.NewReader(data), ocf.WithSchemaOpts(rawValues...),
		ocf.WithReaderSchemaFunc(func(reader *ocf.Reader) (*avro.Schema, error) {
			if root := reader.Schema().Root(); dropUnknownFields(root, reflect.TypeFor[T]()) {
				return root.Schema(rawValues...)
			}
			return nil, nil
		}))
}

// dropUnknownFields removes from a schema what the Go type has no place for.
func dropUnknownFields(node *avro.SchemaNode, t reflect.Type) (dropped bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for i := range node.Branches {
		dropped = dropUnknownFields(&node.Branches[i], t) || dropped
	}
	if node.Items != nil {
		dropped = dropUnknownFields(node.Items, t) || dropped
	}
	known := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("avro"), ",")
		known[name] = field.Type
	}
	count := len(node.Fields)
	node.Fields = slices.DeleteFunc(node.Fields, func(f avro.SchemaField) bool { return known[f.Name] == nil })
	for i, field := range node.Fields {
		dropped = dropUnknownFields(&node.Fields[i].Type, known[field.Name]) || dropped
	}
	return dropped || len(node.Fields) < count
}

// ReadAll returns all records.
func ReadAll[T any](data []byte) (records []T, err error) {
	reader, err := Open[T](data)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for {
		var record T
		if err := reader.Decode(&record); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
}
