// Package compact rewrites a table's data files into fewer, better ordered ones.
//
//  1. Plan picks groups of files, by the rules of Spark's rewrite_data_files.
//  2. A Rewriter reads each group with its deletes applied, and writes it again.
//  3. It reads back what it wrote, and compares checksums.
//
// The caller commits. A group's files are always read and replaced whole.
package compact

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"lakesql/catalog"
)

// SettingsKey is the key of a snapshot's summary under which a rewrite records its Rules.Signature.
const SettingsKey = "lakesql.rewrite-settings"

// OrderKey is the key under which it records its sort_order, if it was given one.
const OrderKey = "lakesql.sort-order"

// Rules say which files are worth rewriting.
type Rules struct {
	TargetBytes, MinBytes, MaxBytes, MaxGroupBytes int64
	MinFiles                                       int
	// MaxFiles bounds the files of all groups together.
	MaxFiles int
	// A file with DeleteFiles delete files, or with DeleteShare of its rows deleted, is rewritten whatever its size.
	DeleteFiles int
	DeleteShare float64
	All         bool
	// JobOrder is "bytes-asc", "bytes-desc", "files-asc" or "files-desc". Any other keeps the table's order.
	JobOrder string
	// SpecID is the partition spec of the new files.
	SpecID int
	// ColdFolder holds the files that must stay in it. It may be empty.
	ColdFolder string
}

// DefaultRules returns Spark's defaults for files of a size.
func DefaultRules(targetBytes int64, specID int) Rules {
	return Rules{
		TargetBytes: targetBytes, MinBytes: targetBytes / 4 * 3, MaxBytes: int64(min(float64(targetBytes)*1.8, math.MaxInt64/2)),
		MaxGroupBytes: 100 << 30, MinFiles: 5, MaxFiles: math.MaxInt, DeleteFiles: math.MaxInt, DeleteShare: 0.3, SpecID: specID,
	}
}

// Signature is equal for rules under which the same rows come out as the same files.
func (r Rules) Signature(order Order) string {
	return fmt.Sprintf("v1 target=%d group=%d order=%s", r.TargetBytes, r.MaxGroupBytes, order)
}

// Group is files that are rewritten together.
type Group struct {
	Files           []*catalog.File
	Rows, SizeBytes int64
	// Repartitions says that the files are of other specs than the new ones will be. Otherwise they share a partition.
	Repartitions bool
	// Folder is where the new files go. Empty means the table's own.
	Folder string
}

func (g *Group) add(file *catalog.File) {
	g.Files, g.Rows, g.SizeBytes = append(g.Files, file), g.Rows+file.Rows, g.SizeBytes+file.SizeBytes
}

// FilesOf returns those of all the groups.
func FilesOf(groups []*Group) (files []*catalog.File) {
	for _, g := range groups {
		files = append(files, g.Files...)
	}
	return files
}

// DeletedRows estimates how many rows position deletes remove from each of some data files.
// Those of a delete file that may be about several are spread evenly over their rows.
func DeletedRows(files []*catalog.File) map[*catalog.File]float64 {
	reach, deleted := map[*catalog.File]int64{}, map[*catalog.File]float64{}
	for _, file := range files {
		for _, deletes := range file.Deletes {
			reach[deletes] += file.Rows
		}
	}
	for _, file := range files {
		for _, deletes := range file.Deletes {
			if deletes.Kind == catalog.PositionDeleteFile {
				share := float64(file.Rows) / float64(reach[deletes])
				deleted[file] = min(deleted[file]+float64(deletes.Rows)*share, float64(file.Rows))
			}
		}
	}
	return deleted
}

// Plan returns the groups to rewrite among some of a table's files.
func Plan(table *catalog.Table, files []*catalog.File, rules Rules, order Order) []*Group {
	deleted := DeletedRows(files)
	isWorn := func(file *catalog.File) bool {
		return len(file.Deletes) >= rules.DeleteFiles || deleted[file] >= rules.DeleteShare*float64(file.Rows)
	}
	chosen := slices.DeleteFunc(slices.Clone(files), func(file *catalog.File) bool {
		return !rules.All && !isWorn(file) && rules.isWellSized(file)
	})
	// Rows that came together stay together, which keeps the bounds of time columns tight.
	slices.SortStableFunc(chosen, func(a, b *catalog.File) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	settings := map[int64]string{}
	for _, snapshot := range table.Snapshots() {
		settings[snapshot.ID] = snapshot.Summary[SettingsKey]
	}
	groups := rules.pack(chosen, func(file *catalog.File) bool { return file.SpecID != rules.SpecID })
	groups = slices.DeleteFunc(groups, func(g *Group) bool {
		if rules.All || slices.ContainsFunc(g.Files, isWorn) {
			return false
		}
		// What one rewrite made would come out the same again, however badly it is sized.
		maker := g.Files[0].SnapshotID
		isFinal := !g.Repartitions && settings[maker] == rules.Signature(order) &&
			!slices.ContainsFunc(g.Files, func(file *catalog.File) bool { return file.SnapshotID != maker })
		return isFinal || !rules.isEnough(g)
	})
	return rules.schedule(groups)
}

// PlanDeletes returns the groups to rewrite among delete files that could be tidier.
func PlanDeletes(files []*catalog.File, rules Rules) []*Group {
	chosen := slices.DeleteFunc(slices.Clone(files), func(file *catalog.File) bool { return !rules.All && rules.isWellSized(file) })
	groups := rules.pack(chosen, func(*catalog.File) bool { return false })
	return rules.schedule(slices.DeleteFunc(groups, func(g *Group) bool { return !rules.All && !rules.isEnough(g) }))
}

func (r Rules) isWellSized(file *catalog.File) bool {
	return file.SizeBytes >= r.MinBytes && file.SizeBytes <= r.MaxBytes
}

func (r Rules) isEnough(g *Group) bool {
	return len(g.Files) > 1 && (len(g.Files) >= r.MinFiles || g.SizeBytes > r.TargetBytes) || g.SizeBytes > r.MaxBytes
}

func (r Rules) schedule(groups []*Group) []*Group {
	measure, direction, _ := strings.Cut(r.JobOrder, "-")
	switch measure {
	case "bytes":
		slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
	case "files":
		slices.SortStableFunc(groups, func(a, b *Group) int { return len(a.Files) - len(b.Files) })
	}
	if direction == "desc" {
		slices.Reverse(groups)
	}
	return firstFiles(groups, r.MaxFiles)
}

// pack puts files into groups, none of which mixes partitions or hot files with cold ones.
func (r Rules) pack(files []*catalog.File, repartitions func(*catalog.File) bool) (groups []*Group) {
	type place struct{ partition, folder string }
	open := map[place]*Group{}
	for _, file := range files {
		var at place
		if !repartitions(file) {
			at.partition = file.PartitionKey
		}
		if catalog.IsInside(file.URL, r.ColdFolder) {
			at.folder = r.ColdFolder
		}
		if g := open[at]; g == nil || g.SizeBytes+file.SizeBytes > r.MaxGroupBytes {
			open[at] = &Group{Repartitions: repartitions(file), Folder: at.folder}
			groups = append(groups, open[at])
		}
		open[at].add(file)
	}
	return groups
}

func firstFiles(groups []*Group, count int) []*Group {
	for i, g := range groups {
		if count <= len(g.Files) {
			last := &Group{Repartitions: g.Repartitions, Folder: g.Folder}
			for _, file := range g.Files[:count] {
				last.add(file)
			}
			return append(groups[:i], last)
		}
		count -= len(g.Files)
	}
	return groups
}
