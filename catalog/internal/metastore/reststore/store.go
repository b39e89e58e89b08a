package reststore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"lakesql/catalog/internal/fileio"
	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
)

const concurrentListings = 8

// properties are those that a user may set, beside header.NAME.
var properties = []string{
	"credential", "token", "oauth2-server-uri", "scope", "audience", "resource", "prefix",
	"rest.sigv4-enabled", "rest.signing-region", "rest.signing-name",
}

// Store implements metastore.Store and metastore.Purger.
type Store struct {
	*client
	io fileio.IO
	// settings are the catalog's, which those of each table override.
	settings map[string]string
	// parsed spares parsing a table's metadata again, by its checksum.
	parsed *lru.Cache[[sha256.Size]byte, *metadata.Table]

	mu     sync.Mutex
	grants map[string]*grant
}

// Open signs in and fetches the catalog's configuration.
func Open(ctx context.Context, options metastore.Options) (*Store, error) {
	own := maps.Clone(options.Properties)
	maps.DeleteFunc(own, func(key, _ string) bool { return strings.HasPrefix(key, "header.") })
	if err := metastore.CheckProperties(own, slices.Concat(properties, []string{"header.NAME"})); err != nil {
		return nil, err
	}
	c, err := newClient(ctx, options.URI, options.Properties)
	if err != nil {
		return nil, err
	}
	var configuration struct{ Defaults, Overrides map[string]string }
	path := "/config"
	if options.Warehouse != "" {
		path += "?" + url.Values{"warehouse": {options.Warehouse}}.Encode()
	}
	if err := c.call(ctx, http.MethodGet, path, nil, &configuration); err != nil {
		c.http.CloseIdleConnections()
		return nil, err
	}
	s := &Store{client: c, io: options.IO, settings: merged(configuration.Defaults, options.Properties, configuration.Overrides), grants: map[string]*grant{}}
	if uri := configuration.Overrides["uri"]; uri != "" {
		c.base = strings.TrimRight(uri, "/") + "/v1"
	}
	if prefix := strings.Trim(s.settings["prefix"], "/"); prefix != "" {
		c.base += "/" + prefix
	}
	s.parsed, err = lru.New[[sha256.Size]byte, *metadata.Table](metastore.CachedTables)
	return s, err
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// Close implements metastore.Store.
func (s *Store) Close() error {
	s.http.CloseIdleConnections()
	return nil
}

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

// segment spells a name so that it stays one segment of a path, even if it is dots or holds a plus.
func segment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("%2E", len(name))
	}
	return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

func (s *Store) joined(namespace []string) string {
	separator, _ := url.PathUnescape(s.settings["namespace-separator"])
	return strings.Join(namespace, cmp.Or(separator, "\x1f"))
}

func (s *Store) namespacePath(namespace []string) string {
	return "/namespaces/" + segment(s.joined(namespace))
}

func (s *Store) tablePath(name metastore.Name) string {
	return s.namespacePath(name.Namespace) + "/tables/" + segment(name.Table)
}

// Namespaces implements metastore.Store.
func (s *Store) Namespaces(ctx context.Context) (all [][]string, err error) {
	top, err := s.list(ctx, "/namespaces", url.Values{})
	for level := top.Namespaces; err == nil && len(level) > 0; {
		children := make([][][]string, len(level))
		listers, ctx := errgroup.WithContext(ctx)
		listers.SetLimit(concurrentListings)
		for i, parent := range level {
			listers.Go(func() (err error) {
				children[i], err = s.children(ctx, parent)
				return err
			})
		}
		err = listers.Wait()
		all, level = append(all, level...), slices.Concat(children...)
	}
	return all, err
}

func (s *Store) children(ctx context.Context, parent []string) ([][]string, error) {
	listed, err := s.list(ctx, "/namespaces", url.Values{"parent": {s.joined(parent)}})
	// A catalog of one level refuses the question, or ignores the parent.
	if slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusNotAcceptable, http.StatusNotImplemented}, statusOf(err)) {
		return nil, nil
	}
	return slices.DeleteFunc(listed.Namespaces, func(child []string) bool {
		return len(child) <= len(parent) || !slices.Equal(child[:len(parent)], parent)
	}), err
}

// CreateNamespace implements metastore.Store.
func (s *Store) CreateNamespace(ctx context.Context, namespace []string) error {
	err := s.call(ctx, http.MethodPost, "/namespaces", object{"namespace": namespace, "properties": object{}}, nil)
	return unlessStatus(err, http.StatusConflict, metastore.ErrNamespaceExists)
}

// DropNamespace implements metastore.Store.
func (s *Store) DropNamespace(ctx context.Context, namespace []string) error {
	err := s.call(ctx, http.MethodDelete, s.namespacePath(namespace), nil, nil)
	return unlessStatus(unlessStatus(err, http.StatusConflict, metastore.ErrNamespaceNotEmpty), http.StatusNotFound, metastore.ErrNoNamespace)
}

// Tables implements metastore.Store.
func (s *Store) Tables(ctx context.Context, namespace []string) (names []string, err error) {
	listed, err := s.list(ctx, s.namespacePath(namespace)+"/tables", url.Values{})
	for _, table := range listed.Identifiers {
		names = append(names, table.Name)
	}
	return names, unlessStatus(err, http.StatusNotFound, metastore.ErrNoNamespace)
}

// tableAnswer is the answer to loading, creating, registering or committing to a table.
type tableAnswer struct {
	File        string `json:"metadata-location"`
	Metadata    json.RawMessage
	Config      map[string]string
	Credentials []struct {
		Prefix string
		Config map[string]string
	} `json:"storage-credentials"`
}

func (s *Store) version(answer tableAnswer) (_ metastore.Version, err error) {
	checksum := sha256.Sum256(answer.Metadata)
	table, cached := s.parsed.Get(checksum)
	if !cached {
		if table, err = metadata.Parse(answer.Metadata); err != nil {
			return metastore.Version{}, fmt.Errorf("%w: %w", metastore.ErrUnreadable, err)
		}
		s.parsed.Add(checksum, table)
	}
	return metastore.Version{File: answer.File, Metadata: table}, nil
}

// fetch makes a call whose answer is a table, and takes the credentials that come with it.
func (s *Store) fetch(ctx context.Context, name metastore.Name, method, path string, body any) (metastore.Version, error) {
	var answer tableAnswer
	if err := s.call(ctx, method, path, body, &answer); err != nil {
		return metastore.Version{}, err
	}
	version, err := s.version(answer)
	if err == nil {
		s.takeCredentials(name, version.Metadata, answer)
	}
	return version, err
}

// Load implements metastore.Store.
func (s *Store) Load(ctx context.Context, name metastore.Name) (metastore.Version, error) {
	version, err := s.fetch(ctx, name, http.MethodGet, s.tablePath(name), nil)
	if err == nil && version.File == "" {
		err = errors.New("the REST catalog didn't say where its metadata is")
	}
	return version, unlessStatus(err, http.StatusNotFound, metastore.ErrNoTable)
}

func whyNameIsRefused(err error) error {
	return unlessStatus(unlessStatus(err, http.StatusConflict, metastore.ErrTableExists), http.StatusNotFound, metastore.ErrNoNamespace)
}

// Prepare implements metastore.Store. The catalog may number the fields anew.
func (s *Store) Prepare(ctx context.Context, name metastore.Name, draft *metadata.Table) (*metadata.Table, error) {
	request := object{
		"name": name.Table, "stage-create": true, "schema": draft.Schema(), "partition-spec": draft.Spec(), "write-order": draft.SortOrder(),
		"properties": merged(draft.Properties, map[string]string{"format-version": strconv.Itoa(draft.FormatVersion)}),
	}
	if draft.Location != "" {
		request["location"] = draft.Location
	}
	staged, err := s.fetch(ctx, name, http.MethodPost, s.namespacePath(name.Namespace)+"/tables", request)
	if err != nil {
		return nil, whyNameIsRefused(err)
	} else if staged.Metadata.FormatVersion != draft.FormatVersion {
		return nil, fmt.Errorf("the REST catalog doesn't create tables of format %d", draft.FormatVersion)
	}
	return staged.Metadata, nil
}

// Commit implements metastore.Store.
func (s *Store) Commit(ctx context.Context, name metastore.Name, base metastore.Version, next *metadata.Table) (metastore.Version, error) {
	request := object{
		"identifier":   identifier{name.Namespace, name.Table},
		"requirements": requirements(base.Metadata, next), "updates": append([]object{}, updates(base.Metadata, next)...),
	}
	var answer tableAnswer
	switch err := s.call(ctx, http.MethodPost, s.tablePath(name), request, &answer); {
	case err != nil && base.Metadata == nil:
		return metastore.Version{}, whyNameIsRefused(err)
	case statusOf(err) == http.StatusConflict:
		return metastore.Version{}, fmt.Errorf("%w: %w", metastore.ErrStale, err)
	case statusOf(err) == http.StatusBadRequest && s.hasMoved(ctx, name, base):
		// Requirements can't cover all: a commit to another branch takes the same sequence number.
		return metastore.Version{}, metastore.ErrStale
	case err != nil:
		return metastore.Version{}, unlessStatus(err, http.StatusNotFound, metastore.ErrNoTable)
	}
	committed, err := s.version(answer)
	if err != nil {
		return metastore.Version{}, unansweredError{err}
	}
	return committed, nil
}

func (s *Store) hasMoved(ctx context.Context, name metastore.Name, base metastore.Version) bool {
	current, err := s.Load(ctx, name)
	return err == nil && current.File != base.File
}

// Register implements metastore.Store.
func (s *Store) Register(ctx context.Context, name metastore.Name, version metastore.Version) error {
	request := object{"name": name.Table, "metadata-location": version.File}
	err := s.call(ctx, http.MethodPost, s.namespacePath(name.Namespace)+"/register", request, nil)
	return unlessStatus(err, http.StatusConflict, metastore.ErrTableExists)
}

// Rename implements metastore.Store.
func (s *Store) Rename(ctx context.Context, from, to metastore.Name) error {
	request := object{"source": identifier{from.Namespace, from.Table}, "destination": identifier{to.Namespace, to.Table}}
	return unlessStatus(s.call(ctx, http.MethodPost, "/tables/rename", request, nil), http.StatusConflict, metastore.ErrTableExists)
}

// Drop implements metastore.Store. The protocol can't make it depend on the version.
func (s *Store) Drop(ctx context.Context, name metastore.Name, _ metastore.Version) error {
	return unlessStatus(s.call(ctx, http.MethodDelete, s.tablePath(name), nil, nil), http.StatusNotFound, metastore.ErrNoTable)
}

// DropAndPurge implements metastore.Purger.
func (s *Store) DropAndPurge(ctx context.Context, name metastore.Name) error {
	return unlessStatus(s.call(ctx, http.MethodDelete, s.tablePath(name)+"?purgeRequested=true", nil, nil), http.StatusNotFound, metastore.ErrNoTable)
}
