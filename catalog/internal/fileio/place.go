package fileio

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"lakesql/storage"
)

// Place is where a folder is, however it was spelled. It errs towards taking two folders for one,
// so it serves to keep away from the files of others, and not to find a table's own.
type Place struct {
	// An empty host stands for any, as in hdfs:///data. The path ends in a slash.
	store, host, path string
}

var storeOfScheme = map[string]string{"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfs": "az", "abfss": "az", "wasb": "az", "wasbs": "az"}

// PlaceOf follows the links on a local disk.
func PlaceOf(folder string) Place {
	var p Place
	if local, isLocal := storage.LocalPath(folder); isLocal {
		p.path = filepath.ToSlash(followLinks(local))
	} else {
		scheme, _, _ := strings.Cut(strings.ToLower(folder), ":")
		p = Place{scheme, strings.ToLower(Authority(folder)), PathOf(folder)}
		if store, isAlias := storeOfScheme[scheme]; isAlias {
			p.store = store
		}
	}
	switch p.store {
	case "hdfs":
		p.host = strings.TrimSuffix(p.host, ":8020")
	case "az":
		p.host, _, _ = strings.Cut(p.host, "@") // an account has several hosts, and may be left out
	}
	p.path = strings.TrimSuffix(path.Clean("/"+p.path), "/") + "/"
	return p
}

// followLinks resolves as much of a path as exists.
func followLinks(local string) string {
	if resolved, err := filepath.EvalSymlinks(local); err == nil {
		return resolved
	} else if parent := filepath.Dir(local); parent != local {
		return filepath.Join(followLinks(parent), filepath.Base(local))
	}
	return local
}

// PlacesOf passes over empty folders.
func PlacesOf(folders ...string) (places []Place) {
	for _, folder := range folders {
		if folder != "" {
			places = append(places, PlaceOf(folder))
		}
	}
	return places
}

// Holds reports whether other equals the folder or lies in it.
func (p Place) Holds(other Place) bool {
	return p.store == other.store && (p.host == other.host || p.host == "" || other.host == "") && strings.HasPrefix(other.path, p.path)
}

// AnyHolds reports whether one of inner equals or lies in one of outer.
func AnyHolds(outer, inner []Place) bool {
	return slices.ContainsFunc(outer, func(p Place) bool { return slices.ContainsFunc(inner, p.Holds) })
}

// Overlap reports whether any folder of one list equals, holds or lies in one of the other.
func Overlap(a, b []Place) bool { return AnyHolds(a, b) || AnyHolds(b, a) }
