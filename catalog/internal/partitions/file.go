package partitions

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"lakesql/catalog/internal/manifest"
	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/snapshot"
	"lakesql/internal/sqlerr"
)

// The field ids that the specification gives to the file's columns, but for the counters.
const (
	partitionID = 1
	specID      = 2
	totalRowsID = 10
	updatedAtID = 11
	updatedByID = 12
	vectorsID   = 13
)

// counters are the columns that hold a field of Totals as it is.
var counters = []struct {
	id    int
	name  string
	bits  int
	field func(*Totals) *int64
}{
	{3, "data_record_count", 64, func(t *Totals) *int64 { return &t.Rows }},
	{4, "data_file_count", 32, func(t *Totals) *int64 { return &t.Files }},
	{5, "total_data_file_size_in_bytes", 64, func(t *Totals) *int64 { return &t.SizeBytes }},
	{6, "position_delete_record_count", 64, func(t *Totals) *int64 { return &t.PositionDeletes }},
	{7, "position_delete_file_count", 32, func(t *Totals) *int64 { return &t.PositionDeleteFiles }},
	{8, "equality_delete_record_count", 64, func(t *Totals) *int64 { return &t.EqualityDeletes }},
	{9, "equality_delete_file_count", 32, func(t *Totals) *int64 { return &t.EqualityDeleteFiles }},
	{vectorsID, "dv_count", 32, func(t *Totals) *int64 { return &t.DeletionVectors }},
}

// column is a leaf of the file, with the way to its value.
type column struct {
	id       int
	name     string
	node     parquet.Node
	required bool
	value    func(*Totals) (any, error)
}

// orderedGroup keeps its fields in order, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func groupOf(columns []column) orderedGroup {
	group := orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		if !c.required {
			c.node = parquet.Optional(c.node)
		}
		group.Group[c.name] = parquet.FieldID(c.node, c.id)
		group.fields = append(group.fields, parquet.Group{c.name: group.Group[c.name]}.Fields()...)
	}
	return group
}

func countColumns(formatVersion int) []column {
	long := parquet.Leaf(parquet.Int64Type)
	ifUpdated := func(get func(*Totals) int64) func(*Totals) (any, error) {
		return func(t *Totals) (any, error) {
			if t.UpdatedAt.IsZero() {
				return nil, nil
			}
			return get(t), nil
		}
	}
	columns := []column{
		{specID, "spec_id", parquet.Leaf(parquet.Int32Type), true, func(t *Totals) (any, error) { return int32(t.SpecID), nil }},
		{totalRowsID, "total_record_count", long, false, func(t *Totals) (any, error) {
			if t.PositionDeleteFiles+t.EqualityDeleteFiles > 0 {
				return nil, nil // only a scan could tell
			}
			return t.Rows - t.PositionDeletes, nil
		}},
		{updatedAtID, "last_updated_at", long, false, ifUpdated(func(t *Totals) int64 { return t.UpdatedAt.UnixMilli() })},
		{updatedByID, "last_updated_snapshot_id", long, false, ifUpdated(func(t *Totals) int64 { return t.UpdatedBy })},
	}
	for _, counter := range counters {
		c := column{counter.id, counter.name, long, counter.id <= 5 || formatVersion >= 3, func(t *Totals) (any, error) { return *counter.field(t), nil }}
		if counter.bits == 32 {
			c.node, c.value = parquet.Leaf(parquet.Int32Type), func(t *Totals) (any, error) { return int32(*counter.field(t)), nil }
		}
		if counter.id != vectorsID || formatVersion >= 3 {
			columns = append(columns, c)
		}
	}
	slices.SortFunc(columns, func(a, b column) int { return a.id - b.id })
	return columns
}

func partitionColumns(table *metadata.Table) (columns []column) {
	for _, field := range newLayout(table).fields {
		if slices.ContainsFunc(columns, func(c column) bool { return c.name == field.Name }) {
			field.Name = fmt.Sprintf("%s_%d", field.Name, field.ID)
		}
		columns = append(columns, column{id: field.ID, name: field.Name, node: nodeOf(field.Type), value: func(t *Totals) (any, error) {
			if i, ok := field.positions[t.SpecID]; ok {
				return toStored(t.key.Partition, i, field.Type)
			}
			return nil, nil
		}})
	}
	return columns
}

// Encode returns the statistics file of what Count gave.
func Encode(table *metadata.Table, all []Totals) ([]byte, error) {
	keys, counts := partitionColumns(table), countColumns(table.FormatVersion)
	if len(keys) == 0 {
		return nil, errors.New("the table has never been partitioned, so it can't have partition statistics")
	}
	root := groupOf(append([]column{{id: partitionID, name: "partition", node: groupOf(keys), required: true}}, counts...))
	var out bytes.Buffer
	writer := parquet.NewWriter(&out, parquet.NewSchema("table", root), parquet.Compression(&parquet.Zstd),
		parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
	columns := slices.Concat(keys, counts)
	for i := range all {
		row := make(parquet.Row, len(columns))
		for j, c := range columns {
			value, err := c.value(&all[i])
			if err != nil {
				return nil, err
			}
			definitionLevel := 0
			if value != nil && !c.required {
				definitionLevel = 1
			}
			row[j] = parquet.ValueOf(value).Level(0, definitionLevel, j)
		}
		if _, err := writer.WriteRows([]parquet.Row{row}); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}

func read(ctx context.Context, store manifest.Store, table *metadata.Table, path string) (tally, error) {
	data, err := store.IO.ReadAll(ctx, store.URL(path))
	if err != nil {
		return nil, err
	}
	counted, err := decode(table, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return counted, nil
}

// decoder finds the file's columns by their field ids.
type decoder struct {
	table     *metadata.Table
	specTypes map[int][]metadata.Type
	indexOf   map[int]int
}

func decode(table *metadata.Table, data []byte) (counted tally, err error) {
	defer sqlerr.Catch(&err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	d := decoder{table, newLayout(table).specTypes, map[int]int{}}
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		d.indexOf[leaf.Node.ID()] = leaf.ColumnIndex
	}
	counted = tally{}
	for reader, rows := parquet.NewReader(file), make([]parquet.Row, 256); ; {
		count, readErr := reader.ReadRows(rows)
		for _, row := range rows[:count] {
			totals, err := d.totals(row)
			if err != nil {
				return nil, err
			}
			counted[totals.key] = totals
		}
		if errors.Is(readErr, io.EOF) {
			return counted, reader.Close()
		} else if readErr != nil {
			return nil, readErr
		}
	}
}

func (d decoder) totals(row parquet.Row) (*Totals, error) {
	number := func(id int) (n int64, present bool) {
		i, ok := d.indexOf[id]
		if !ok || row[i].IsNull() {
			return 0, false
		}
		return row[i].Int64(), true
	}
	id, present := number(specID)
	spec := d.table.SpecByID(int(id))
	if !present || spec == nil {
		return nil, errors.New("a row has no known spec_id")
	}
	totals := &Totals{key: snapshot.PartitionKey{SpecID: int32(id)}}
	for i, field := range spec.Fields {
		at, ok := d.indexOf[field.ID]
		if !ok {
			return nil, fmt.Errorf("it lacks the partition field %q", field.Name)
		}
		var err error
		if totals.key.Partition, err = withStored(totals.key.Partition, row[at], d.specTypes[spec.ID][i]); err != nil {
			return nil, err
		}
	}
	for _, counter := range counters {
		*counter.field(totals), _ = number(counter.id)
	}
	if millis, present := number(updatedAtID); present {
		totals.UpdatedAt = time.UnixMilli(millis)
		totals.UpdatedBy, _ = number(updatedByID)
	}
	return totals, nil
}
