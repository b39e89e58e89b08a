package snapshot

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"lakesql/catalog/internal/manifest"
	"lakesql/catalog/internal/metadata"
	"lakesql/internal/lake"
	"lakesql/internal/types"
)

// File is a live data or delete file, as maintenance sees it.
type File struct {
	URL    string
	Kind   FileKind
	Format string
	SpecID int
	// Partition has a value for each field of the spec. PartitionKey is equal
	// for the files of one partition of one spec, and PartitionName is for people.
	Partition                   []types.Value
	PartitionKey, PartitionName string
	// SizeBytes of a deletion vector is its part of the file.
	Rows, SizeBytes            int64
	SequenceNumber, SnapshotID int64
	// FirstRowID is negative unless the rows have the ids of format 3.
	FirstRowID int64
	// SortOrderID is 0 unless the file is known to be sorted.
	SortOrderID int
	// DataURL is set for position deletes that are about one data file.
	DataURL string
	// Deletes apply to this data file.
	Deletes []*File
	// Companions are the names of the files that lie beside a Paimon data file and move with it, such as its index.
	Companions []string

	task  Task
	table *Table
}

// URLsAt returns a URL of the file, and then those that its Companions have beside it.
func (f *File) URLsAt(url string) []string {
	urls := []string{url}
	for _, name := range f.Companions {
		urls = append(urls, url[:strings.LastIndexByte(url, '/')+1]+name)
	}
	return urls
}

// Bounds returns what the metadata says of a column's values in a data file.
func (f *File) Bounds(column int) lake.Bounds {
	return f.table.Filter(nil).spec(f.task.SpecID).fileBounds(f.task.File, column)
}

// Written describes a data file as its writer would, so that another commit can add it.
func (f *File) Written() lake.WrittenFile {
	bound := func(value string, isKnown bool) []byte {
		if !isKnown {
			return nil
		}
		return append([]byte{}, value...)
	}
	metrics := map[int]lake.ColumnMetrics{}
	for m := range f.task.Metrics.All() {
		metrics[m.FieldID] = lake.ColumnMetrics{
			SizeBytes: m.SizeBytes, Values: m.Values, Nulls: m.Nulls, NaNs: m.NaNs, Lower: bound(m.Lower, m.HasLower), Upper: bound(m.Upper, m.HasUpper),
		}
	}
	return lake.WrittenFile{URL: f.URL, SizeBytes: f.SizeBytes, Rows: f.Rows, Partition: f.Partition, SplitOffsets: f.task.SplitOffsets, Metrics: metrics}
}

// Origin returns a file's entry with its deletes, and the snapshot in which it was found.
func Origin(f *File) (Task, *metadata.Snapshot) { return f.task, f.table.Snapshot }

// PartitionName spells a partition as name=value/name=value, with each word passed through escape.
func PartitionName(spec *metadata.Spec, fieldTypes []metadata.Type, values []types.Value, escape func(string) string) string {
	parts := make([]string, len(values))
	for i, field := range spec.Fields {
		transform, _ := field.Transform.Parse()
		parts[i] = escape(field.Name) + "=" + escape(metadata.PartitionText(transform, fieldTypes[i], values[i]))
	}
	return strings.Join(parts, "/")
}

// lister makes Files, and shares what they have in common.
type lister struct {
	*Table
	partitions map[PartitionKey]File
	deletes    map[manifest.FileID]*File
}

func (t *Table) newLister() lister {
	return lister{t, map[PartitionKey]File{}, map[manifest.FileID]*File{}}
}

func (l lister) file(task Task) (_ *File, err error) {
	file, known := l.partitions[PartitionOf(task.File)]
	if !known {
		spec := l.Metadata.SpecByID(int(task.SpecID))
		fieldTypes := l.Metadata.PartitionTypes(spec)
		if file.Partition, err = task.Partition.Values(fieldTypes); err != nil {
			return nil, err
		}
		file.SpecID, file.PartitionKey = spec.ID, fmt.Sprintf("%d/%x", spec.ID, task.Partition)
		file.PartitionName = PartitionName(spec, fieldTypes, file.Partition, strings.Clone)
		l.partitions[PartitionOf(task.File)] = file
	}
	file.URL, file.Kind, file.Format, file.DataURL = task.Path, FileKind(task.Content), task.Format, task.Target()
	file.Rows, file.SizeBytes, file.SequenceNumber, file.SnapshotID = task.Rows, task.ContentBytes(), task.SequenceNumber, task.SnapshotID
	if file.task, file.table, file.FirstRowID = task, l.Table, task.FirstRowID; task.SortOrderID != nil {
		file.SortOrderID = int(*task.SortOrderID)
	}
	for _, entry := range task.Deletes {
		if l.deletes[entry.ID()] == nil {
			if l.deletes[entry.ID()], err = l.file(Task{Entry: entry}); err != nil {
				return nil, err
			}
		}
		file.Deletes = append(file.Deletes, l.deletes[entry.ID()])
	}
	return &file, nil
}

// DataFiles returns those that may match a predicate.
func (t *Table) DataFiles(ctx context.Context, predicate lake.Predicate) (files []*File, err error) {
	lister := t.newLister()
	for task, err := range t.Plan(ctx, t.Filter(predicate), nil) {
		var file *File
		if err == nil {
			file, err = lister.file(task)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// DeleteFiles returns all live ones.
func (t *Table) DeleteFiles(ctx context.Context) ([]*File, error) {
	_, deletes, err := t.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := t.Store.Live(ctx, deletes)
	lister, files := t.newLister(), make([]*File, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		files[i], err = lister.file(Task{Entry: entries[i]})
	}
	return files, err
}

// Only returns a table of some data files.
func (t *Table) Only(files []*File) lake.Table { return selection{t, files} }

type selection struct {
	table *Table
	files []*File
}

func (s selection) Name() string { return s.table.name }

func (s selection) Columns() []lake.Column { return s.table.columns }

func (s selection) Statistics(context.Context) (statistics lake.Statistics, err error) {
	for _, file := range s.files {
		statistics.Rows += float64(file.Rows)
	}
	return statistics, nil
}

func (s selection) Files(context.Context, lake.Predicate, func(int)) iter.Seq2[lake.File, error] {
	return func(yield func(lake.File, error) bool) {
		describer := s.table.newDescriber(nil)
		for _, selected := range s.files {
			if file, err := describer.file(selected.task); !yield(file, err) || err != nil {
				return
			}
		}
	}
}
