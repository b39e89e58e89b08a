package paimon

import (
	"context"
	"encoding/hex"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"lakesql/catalog/internal/avrofile"
)

// manifestRecord is an entry of a manifest list, with all that a new list must repeat of it.
type manifestRecord struct {
	Version      int32      `avro:"_VERSION"`
	Name         string     `avro:"_FILE_NAME"`
	SizeBytes    int64      `avro:"_FILE_SIZE"`
	AddedFiles   int64      `avro:"_NUM_ADDED_FILES"`
	DeletedFiles int64      `avro:"_NUM_DELETED_FILES"`
	Partitions   statistics `avro:"_PARTITION_STATS"`
	SchemaID     int64      `avro:"_SCHEMA_ID"`
	MinBucket    *int32     `avro:"_MIN_BUCKET"`
	MaxBucket    *int32     `avro:"_MAX_BUCKET"`
	MinLevel     *int32     `avro:"_MIN_LEVEL"`
	MaxLevel     *int32     `avro:"_MAX_LEVEL"`
}

const (
	listVersion = 2
	listSchema  = `{"type": "record", "name": "record", "namespace": "org.apache.paimon.avro.generated", "fields": [
	{"name": "_VERSION", "type": "int"}, {"name": "_FILE_NAME", "type": "string"}, {"name": "_FILE_SIZE", "type": "long"},
	{"name": "_NUM_ADDED_FILES", "type": "long"}, {"name": "_NUM_DELETED_FILES", "type": "long"},
	{"name": "_PARTITION_STATS", "type": {"type": "record", "name": "record__PARTITION_STATS", "fields": [
		{"name": "_MIN_VALUES", "type": "bytes"}, {"name": "_MAX_VALUES", "type": "bytes"},
		{"name": "_NULL_COUNTS", "type": ["null", {"type": "array", "items": ["null", "long"]}], "default": null}]}},
	{"name": "_SCHEMA_ID", "type": "long"},
	{"name": "_MIN_BUCKET", "type": ["null", "int"], "default": null}, {"name": "_MAX_BUCKET", "type": ["null", "int"], "default": null},
	{"name": "_MIN_LEVEL", "type": ["null", "int"], "default": null}, {"name": "_MAX_LEVEL", "type": ["null", "int"], "default": null}]}`
)

// rawRecord has every field of a record, also those that a newer Paimon has added.
type rawRecord = map[string]any

// draft is a manifest about one partition, whose bounds are thus that partition itself. Paimon merges small ones later.
type draft struct {
	manifestRecord
	schema  string
	entries []rawRecord
}

func (c *committer) readRaw(ctx context.Context, name string) (schema string, all []rawRecord, err error) {
	data, err := c.io.ReadAll(ctx, c.manifestURL(name))
	if err != nil {
		return "", nil, err
	}
	return avrofile.ReadWhole(data)
}

// writeDelta returns the manifests that it wrote or began to, also with an error.
func (c *committer) writeDelta(ctx context.Context, edits []edit) (written []manifestRecord, err error) {
	drafts, err := c.draftDelta(ctx, edits)
	if err != nil {
		return nil, err
	}
	written = make([]manifestRecord, len(drafts))
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(concurrentReads)
	for i, d := range drafts {
		writers.Go(func() error {
			content, err := avrofile.Write(d.schema, d.entries)
			if written[i], written[i].SizeBytes = d.manifestRecord, int64(len(content)); err != nil {
				return err
			}
			return c.io.Put(ctx, c.manifestURL(d.Name), content)
		})
	}
	return written, writers.Wait()
}

// draftDelta repeats each entry that leaves as a deletion, in its own schema, and once more for its copy.
func (c *committer) draftDelta(ctx context.Context, edits []edit) (drafts []*draft, err error) {
	var (
		source, schema string
		raw            []rawRecord
		parsed         []entry
	)
	byPartition := map[[2]string]*draft{}
	for _, edit := range edits {
		if edit.manifest != source {
			source = edit.manifest
			if schema, raw, err = c.readRaw(ctx, source); err != nil {
				return nil, err
			} else if parsed, err = records[entry](ctx, c.Table, source); err != nil {
				return nil, err
			}
		}
		e, original := &parsed[edit.index], raw[edit.index]
		key := [2]string{string(e.Partition), schema}
		if byPartition[key] == nil {
			byPartition[key] = &draft{schema: schema, manifestRecord: manifestRecord{
				Version: listVersion, Name: newName("manifest"), Partitions: statistics{Min: e.Partition, Max: e.Partition}, SchemaID: math.MinInt64,
			}}
			drafts = append(drafts, byPartition[key])
		}
		if err := byPartition[key].add(e, original, edit.copyURL); err != nil {
			return nil, err
		}
	}
	for _, d := range drafts {
		for i := range d.Partitions.Min.fields() {
			nulls := int64(0)
			if d.Partitions.Min.isNull(i) {
				nulls = int64(len(d.entries))
			}
			d.Partitions.Nulls = append(d.Partitions.Nulls, &nulls)
		}
	}
	return drafts, nil
}

func (d *draft) add(e *entry, original rawRecord, copyURL string) error {
	deletion := maps.Clone(original)
	deletion["_KIND"] = int32(entryDeletes)
	d.entries, d.DeletedFiles, d.SchemaID = append(d.entries, deletion), d.DeletedFiles+1, max(d.SchemaID, e.File.SchemaID)
	if copyURL == "" {
		return nil
	}
	file, _ := original["_FILE"].(rawRecord)
	if _, isKnown := file["_EXTERNAL_PATH"]; !isKnown {
		// A Paimon that doesn't know the field would take the copy for the file that was deleted.
		return unsupported("manifests from before external paths in a move to cold storage: upgrade its writers and readers, and call compact_manifest")
	}
	addition, moved := maps.Clone(original), maps.Clone(file)
	addition["_FILE"], moved["_EXTERNAL_PATH"] = moved, copyURL
	d.entries, d.AddedFiles = append(d.entries, addition), d.AddedFiles+1
	return nil
}

func newName(kind string) string { return kind + "-" + uuid.NewString() + "-0" }

func writeManifest[T any](ctx context.Context, c *committer, kind, schema string, all []T) (name string, sizeBytes int, err error) {
	content, err := avrofile.Write(schema, all)
	if err != nil {
		return "", 0, err
	}
	name = newName(kind)
	c.written = append(c.written, c.manifestURL(name))
	return name, len(content), c.io.Put(ctx, c.manifestURL(name), content)
}

// writeLists writes what the snapshot after head names, and names it there.
func (c *committer) writeLists(ctx context.Context, head *snapshot, next map[string]any) error {
	var base []manifestRecord
	for _, list := range []string{head.BaseManifestList, head.DeltaManifestList} {
		listed, err := records[manifestRecord](ctx, c.Table, list)
		if err != nil {
			return err
		}
		base = append(base, listed...)
	}
	for field, list := range map[string][]manifestRecord{"baseManifestList": base, "deltaManifestList": c.delta} {
		name, sizeBytes, err := writeManifest(ctx, c, "manifest-list", listSchema, list)
		if next[field], next[field+"Size"] = name, sizeBytes; err != nil {
			return err
		}
	}
	index, err := c.indexWithoutDropped(ctx, head.IndexManifest)
	if index != "" {
		next["indexManifest"] = index
	}
	return err
}

func (c *committer) indexWithoutDropped(ctx context.Context, name string) (string, error) {
	if name == "" || len(c.dropped) == 0 {
		return name, nil
	}
	schema, all, err := c.readRaw(ctx, name)
	if err != nil {
		return "", err
	}
	name, _, err = writeManifest(ctx, c, "index-manifest", schema, slices.DeleteFunc(all, func(index rawRecord) bool {
		partition, _ := index["_PARTITION"].([]byte)
		return c.dropped[hex.EncodeToString(partition)]
	}))
	return name, err
}
