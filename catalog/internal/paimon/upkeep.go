package paimon

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"lakesql/catalog/internal/fileio"
	files "lakesql/catalog/internal/snapshot"
	"lakesql/storage"
)

var (
	// snapshotFile matches what names manifests, below a table's folder.
	snapshotFile = regexp.MustCompile(`^(/branch/branch-[^/]+)?/(snapshot/snapshot-\d+|tag/tag-.+|changelog/changelog-\d+)$`)
	// disposableFile matches what is garbage unless a snapshot needs it.
	disposableFile = regexp.MustCompile(`^/(manifest/(index-)?manifest-|index/index-|statistics/stat-|(.*/)?bucket-(\d+|postpone)/)[^/]+$`)
)

// Reachable returns the files in the table's folders that must stay: those that
// any snapshot, tag or changelog of any branch uses, and all of an unknown kind.
func (t *Table) Reachable(ctx context.Context) (kept files.FileSet, err error) {
	// A snapshot that expires meanwhile can't be passed over, since it may have been tagged since the listing.
	const attempts, pause = 20, 50 * time.Millisecond
	for range attempts {
		if kept, err = t.reachable(ctx); !errors.Is(err, storage.ErrNotFound) {
			break
		}
		time.Sleep(pause)
	}
	return kept, err
}

func (t *Table) reachable(ctx context.Context) (files.FileSet, error) {
	var listing []storage.Object
	isUsed := map[string]bool{}
	for object, err := range t.io.List(ctx, t.location) {
		if err != nil {
			return nil, err
		}
		listing = append(listing, object)
	}
	// A listing that takes long may miss a snapshot that came meanwhile, so each branch's newest is asked for again.
	folders := []string{t.location}
	for _, object := range listing {
		if match := snapshotFile.FindStringSubmatch(strings.TrimPrefix(object.URL, t.location)); match != nil {
			s, err := readJSON[snapshot](ctx, t.io, object.URL)
			if err == nil {
				err = t.markUsed(ctx, s, isUsed)
			}
			if err != nil {
				return nil, err
			} else if !slices.Contains(folders, t.location+match[1]) {
				folders = append(folders, t.location+match[1])
			}
		}
	}
	for _, folder := range folders {
		b, err := t.openBranch(ctx, folder)
		if err == nil && b.head != nil {
			err = t.markUsed(ctx, b.head, isUsed)
		}
		if err != nil {
			return nil, err
		}
	}
	kept := files.FileSet{}
	for _, object := range listing {
		if isUsed[fileio.Base(object.URL)] || !disposableFile.MatchString(strings.TrimPrefix(object.URL, t.location)) || t.isInOtherTable(object.URL, listing) {
			kept.Add(object.URL, kindOf(object.URL), object.SizeBytes)
		}
	}
	return kept, t.keepOutside(ctx, isUsed, kept)
}

// ExternalFolders returns those outside the table's to which its writers send data files.
func (t *Table) ExternalFolders() []string {
	return strings.FieldsFunc(t.main.schema.Options["data-file.external-paths"], func(r rune) bool { return r == ',' || r == ' ' })
}

// keepOutside keeps all in the external folders and the cold one, but for the cold copies that aren't used.
func (t *Table) keepOutside(ctx context.Context, isUsed map[string]bool, kept files.FileSet) error {
	for _, folder := range append(t.ExternalFolders(), t.Version().Metadata.ColdFolder()) {
		if folder == "" {
			continue
		}
		for object, err := range t.io.List(ctx, strings.TrimRight(folder, "/")) {
			if err != nil {
				return err
			} else if key := coldKey(object.URL); isUsed[key] || !strings.HasPrefix(key, coldPrefix) {
				kept.Add(object.URL, files.DataFile, object.SizeBytes)
			}
		}
	}
	return nil
}

// isInOtherTable reports whether a file lies in a table that was put inside this one's folder.
func (t *Table) isInOtherTable(url string, listing []storage.Object) bool {
	for folder := fileio.Parent(url); len(folder) > len(t.location); folder = fileio.Parent(folder) {
		schemas := folder + "/schema/schema-"
		at, _ := slices.BinarySearchFunc(listing, schemas, func(o storage.Object, url string) int { return strings.Compare(o.URL, url) })
		if at < len(listing) && strings.HasPrefix(listing[at].URL, schemas) {
			return true
		}
	}
	return false
}

func kindOf(url string) files.FileKind {
	if strings.HasPrefix(fileio.Base(fileio.Parent(url)), "bucket-") {
		return files.DataFile
	}
	return files.MetadataFile
}

// markUsed goes by the names of files, which are unique, as Paimon's own cleaner does.
func (t *Table) markUsed(ctx context.Context, s *snapshot, isUsed map[string]bool) error {
	if s.BaseManifestList == "" || s.DeltaManifestList == "" {
		return fmt.Errorf("its snapshot %d names no manifest lists", s.ID)
	}
	names, manifests, err := t.manifests(ctx, s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList)
	if err != nil {
		return err
	}
	for i, name := range names {
		for j := 0; j < len(manifests[i]) && !isUsed[name]; j++ {
			file := &manifests[i][j].File
			for _, name := range append([]string{file.Name}, file.ExtraFiles...) {
				if isUsed[name] = true; file.ExternalPath != "" {
					isUsed[coldKey(fileio.Parent(file.ExternalPath)+"/"+name)] = true
				}
			}
		}
		isUsed[name] = true
	}
	indexes, err := records[indexEntry](ctx, t, s.IndexManifest)
	for _, index := range indexes {
		isUsed[index.Name] = true
	}
	for _, name := range []string{s.BaseManifestList, s.DeltaManifestList, s.ChangelogManifestList, s.IndexManifest, s.Statistics} {
		isUsed[name] = true
	}
	return err
}
