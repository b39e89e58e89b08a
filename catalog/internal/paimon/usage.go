package paimon

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"lakesql/catalog/internal/fileio"
	"lakesql/storage"
)

var (
	// rootFile matches what names manifests, below a table's folder.
	rootFile   = regexp.MustCompile(`^(?:/branch/branch-[^/]+)?/(?:snapshot/snapshot-\d+|tag/tag-[^/]+|(changelog)/changelog-\d+)$`)
	branchFile = regexp.MustCompile(`^(/branch/branch-[^/]+)/`)
)

// usage is what a table's snapshots, tags and changelogs need. It goes by the names of files, which are unique, as Paimon's own cleaner does.
type usage struct {
	*Table
	// roots has the URLs and versions of those that were read.
	roots map[[2]string]bool
	// names also has the coldKey of each file in external, which has the URLs of those with a place of their own.
	names, external map[string]bool
}

// findUsage reads the roots in a listing of the table's folder, and those that the listing missed since they came while it ran.
func (t *Table) findUsage(ctx context.Context, listing []storage.Object) (*usage, error) {
	u := &usage{Table: t, roots: map[[2]string]bool{}, names: map[string]bool{}, external: map[string]bool{}}
	for _, object := range listing {
		if err := u.addRoot(ctx, object); err != nil {
			return nil, err
		}
	}
	if err := u.addBranch(ctx, t.location); err != nil {
		return nil, err
	}
	var branches []string
	for object, err := range t.io.List(ctx, t.location+"/branch") {
		if err != nil {
			return nil, err
		} else if match := branchFile.FindStringSubmatch(strings.TrimPrefix(object.URL, t.location)); match != nil {
			branches = append(branches, t.location+match[1])
		}
	}
	for _, folder := range slices.Compact(branches) {
		if err := u.addBranch(ctx, folder); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// addBranch follows the way that files take: a snapshot becomes a tag or a changelog before it goes, and a tag a branch.
func (u *usage) addBranch(ctx context.Context, folder string) error {
	for _, kind := range []string{"/snapshot", "/tag", "/changelog"} {
		for object, err := range u.io.List(ctx, folder+kind) {
			if err == nil {
				err = u.addRoot(ctx, object)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addRoot passes over other files.
func (u *usage) addRoot(ctx context.Context, object storage.Object) error {
	match, key := rootFile.FindStringSubmatch(strings.TrimPrefix(object.URL, u.location)), [2]string{object.URL, object.Version}
	if match == nil || u.roots[key] {
		return nil
	}
	u.roots[key] = true
	s, err := readJSON[snapshot](ctx, u.io, object.URL)
	if err != nil {
		return err
	} else if s.Version > snapshotVersion {
		return unsupported("snapshots of version %d in orphan cleanup", s.Version)
	} else if s.BaseManifestList == "" || s.DeltaManifestList == "" {
		return fmt.Errorf("its snapshot %d names no manifest lists", s.ID)
	}
	// Expiry leaves a changelog without the manifests of its snapshot, and a tag or a branch without those of its changelog.
	isChangelog := match[1] != ""
	for list, mayBeGone := range map[string]bool{s.BaseManifestList: isChangelog, s.DeltaManifestList: isChangelog, s.ChangelogManifestList: true} {
		if err := u.addList(ctx, list, mayBeGone); err != nil {
			return err
		}
	}
	indexes, err := recordsIfAny[indexEntry](ctx, u.Table, s.IndexManifest, isChangelog)
	for _, index := range indexes {
		u.addFile(index.Name, index.ExternalPath)
	}
	u.names[s.IndexManifest], u.names[s.Statistics] = true, true
	return err
}

func recordsIfAny[T any](ctx context.Context, t *Table, name string, mayBeGone bool) ([]T, error) {
	all, err := records[T](ctx, t, name)
	if mayBeGone && errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	}
	return all, err
}

func (u *usage) addList(ctx context.Context, list string, mayBeGone bool) error {
	listed, err := recordsIfAny[manifestRecord](ctx, u.Table, list, mayBeGone)
	if u.names[list] = true; err != nil {
		return err
	}
	manifests := make([][]entry, len(listed))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(concurrentReads)
	for i, record := range listed {
		if !u.names[record.Name] {
			readers.Go(func() (err error) {
				manifests[i], err = recordsIfAny[entry](ctx, u.Table, record.Name, mayBeGone)
				return err
			})
		}
	}
	err = readers.Wait()
	for i, entries := range manifests {
		// One that is gone stays unmarked, for a root that can't do without it to fail on.
		if entries != nil || !mayBeGone {
			u.names[listed[i].Name] = true
		}
		for j := range entries {
			file := &entries[j].File
			for _, name := range append([]string{file.Name}, file.ExtraFiles...) {
				u.addFile(name, file.ExternalPath)
			}
		}
	}
	return err
}

// addFile takes the external path, if any, of the file or of the one that it lies beside.
func (u *usage) addFile(name, externalPath string) {
	if u.names[name] = true; externalPath != "" {
		url := fileio.Parent(externalPath) + "/" + name
		u.external[url], u.names[coldKey(url)] = true, true
	}
}
