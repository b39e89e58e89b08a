package write

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"lakesql/internal/lake"
	"lakesql/internal/types"
	"lakesql/internal/vector"
)

// PositionDelete names rows of one data file.
type PositionDelete struct {
	DataPath string
	// Positions count from 0. They may come in any order and repeat.
	Positions []int64
}

// The field ids are reserved by the Iceberg specification.
var deleteColumns = []lake.Column{
	{Name: "file_path", Type: types.StringType, Required: true, FieldID: 2147483546},
	{Name: "pos", Type: types.Int64Type, Required: true, FieldID: 2147483545},
}

// PositionDeletes writes one position delete file for a partition of a table.
func PositionDeletes(ctx context.Context, options Options, table lake.WriteSpec, partition []types.Value, deletes []PositionDelete) (lake.WrittenFile, error) {
	byPath := map[string][]int64{}
	for _, d := range deletes {
		if len(d.Positions) > 0 {
			byPath[d.DataPath] = append(byPath[d.DataPath], d.Positions...)
		}
	}
	if len(byPath) == 0 {
		return lake.WrittenFile{}, errors.New("a position delete file needs at least one row")
	}
	spec := lake.WriteSpec{
		Columns: deleteColumns, TargetFileBytes: math.MaxInt64, Properties: deleteProperties(table.Properties),
		NewFileURL: func([]types.Value) string { return table.NewFileURL(partition) },
	}
	paths := slices.Sorted(maps.Keys(byPath))
	var path string
	var positions []int64
	files, err := Files(ctx, options, spec, func() (*vector.Batch, error) {
		if len(positions) == 0 && len(paths) > 0 {
			path, paths = paths[0], paths[1:]
			slices.Sort(byPath[path])
			positions = slices.Compact(byPath[path])
		}
		count := min(len(positions), vector.BatchRows)
		if count == 0 {
			return nil, nil
		}
		column := &vector.Vector{Type: types.Int64Type, Len: count, I64: positions[:count]}
		positions = positions[count:]
		return &vector.Batch{Len: count, Columns: []*vector.Vector{vector.NewConstant(types.StringValue(path), count), column}}, nil
	})
	if err != nil {
		return lake.WrittenFile{}, err
	}
	if len(files) > 1 {
		return lake.WrittenFile{}, errors.New("the deleted rows are too many for one position delete file")
	}
	files[0].Partition = partition
	return files[0], nil
}

// deleteProperties keeps bounds whole: they tell readers which data files a delete file is for.
func deleteProperties(table map[string]string) map[string]string {
	properties := map[string]string{"write.metadata.metrics.default": "full"}
	for _, prefix := range []string{"write.parquet.", "write.delete.parquet."} {
		for key, value := range table {
			if name, ok := strings.CutPrefix(key, prefix); ok && !strings.Contains(name, ".column.") {
				properties["write.parquet."+name] = value
			}
		}
	}
	return properties
}
