package spark

import (
	"maps"
	"slices"
	"unicode/utf8"

	"lakesql/catalog"
	"lakesql/internal/lake"
	"lakesql/internal/types"
)

// maxTerms bounds a condition, through which Spark recurses. More partitions are covered by one term.
const maxTerms = 64

// Partitions returns a predicate that some data files match, and few outside their partitions, or nil if there is none.
// Spark can't be told which files to rewrite, and without a condition takes those of the whole table.
func Partitions(table *catalog.Table, files []*catalog.File) (lake.Predicate, error) {
	spec, err := table.WriteSpec(table.SpecID(), "")
	if err != nil {
		return nil, err
	}
	byKey := map[string][]*catalog.File{}
	for _, file := range files {
		byKey[file.PartitionKey] = append(byKey[file.PartitionKey], file)
	}
	if len(byKey) > maxTerms {
		byKey = map[string][]*catalog.File{"": files}
	}
	var all lake.Or
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		var one lake.And
		for _, field := range spec.Partitions {
			if isOrderedAlike(spec.Columns[field.Column]) && field.Transform.Kind != lake.Bucket && field.Transform.Kind != lake.Void {
				one = append(one, covering(byKey[key], field.Column)...)
			}
		}
		if len(one) == 0 {
			return nil, nil
		}
		all = append(all, one)
	}
	return all, nil
}

// isOrderedAlike reports whether Spark compares a column's values as its files' bounds do.
func isOrderedAlike(column lake.Column) bool {
	return column.Layout == lake.Plain && slices.Contains([]types.Kind{types.Int, types.Date, types.Datetime, types.Timestamp, types.String}, column.Type.Kind)
}

// covering returns conditions on a column that hold for all rows of some files.
func covering(files []*catalog.File, column int) (terms lake.And) {
	bounds := lake.Bounds{AllNulls: true, NoNulls: true}
	for _, file := range files {
		bounds = bounds.Cover(file.Bounds(column))
	}
	if bounds.AllNulls {
		return lake.And{lake.IsNull{Column: column}}
	}
	// A bound may have been cut inside a character.
	if bounds.HasMin && utf8.ValidString(bounds.Min.S) {
		terms = append(terms, lake.Comparison{Column: column, Op: lake.GreaterOrEqual, Value: bounds.Min})
	}
	if bounds.HasMax && utf8.ValidString(bounds.Max.S) {
		terms = append(terms, lake.Comparison{Column: column, Op: lake.LessOrEqual, Value: bounds.Max})
	}
	if len(terms) > 0 && !bounds.NoNulls {
		return lake.And{lake.Or{terms, lake.IsNull{Column: column}}}
	}
	return terms
}
