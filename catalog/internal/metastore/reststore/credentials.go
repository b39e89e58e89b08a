package reststore

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"lakesql/catalog/internal/metadata"
	"lakesql/catalog/internal/metastore"
	"lakesql/storage"
)

const (
	// Credentials that expire within refreshMargin are asked for again.
	refreshMargin = 5 * time.Minute
	// assumedLifetime is for temporary credentials that don't say when they expire. None last less.
	assumedLifetime = 15 * time.Minute
)

// access is how a part of S3 is reached.
type access struct {
	endpoint, region, addressing string
	credentials                  storage.Credentials
}

// grant is the newest access that the catalog gave for a prefix, with the table whose loading renews it.
type grant struct {
	access
	table metastore.Name
}

func parseAccess(settings metadata.Properties) access {
	a := access{endpoint: settings["s3.endpoint"], region: cmp.Or(settings["s3.region"], settings["client.region"])}
	if settings.Bool("s3.path-style-access", false) {
		a.addressing = "path"
	}
	a.credentials = storage.Credentials{
		AccessKeyID: settings["s3.access-key-id"], SecretAccessKey: settings["s3.secret-access-key"], SessionToken: settings["s3.session-token"],
	}
	if millis := settings.Int("s3.session-token-expires-at-ms", 0); millis > 0 {
		a.credentials.Expires = time.UnixMilli(millis)
	} else if a.credentials.SessionToken != "" {
		a.credentials.Expires = time.Now().Add(assumedLifetime)
	}
	return a
}

// takeCredentials makes the store use what an answer says of reaching a table's files.
func (s *Store) takeCredentials(name metastore.Name, table *metadata.Table, answer tableAnswer) {
	for _, folder := range table.Folders() {
		settings, longest := merged(s.settings, answer.Config), ""
		for _, vended := range answer.Credentials {
			if strings.HasPrefix(folder+"/", vended.Prefix) && len(vended.Prefix) >= len(longest) {
				settings, longest = merged(s.settings, answer.Config, vended.Config), vended.Prefix
			}
		}
		s.grant(folder, grant{parseAccess(settings), name})
	}
	// Those for wider prefixes aren't applied beyond the table, where they would replace the user's own.
	for _, vended := range answer.Credentials {
		if prefix := strings.TrimRight(vended.Prefix, "/"); strings.HasPrefix(prefix, table.Location+"/") {
			s.grant(prefix, grant{parseAccess(merged(s.settings, answer.Config, vended.Config)), name})
		}
	}
}

func (s *Store) grant(folder string, g grant) {
	if g.access == (access{}) || !strings.HasPrefix(folder, "s3") {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.grants[folder]
	s.grants[folder] = &g
	// The store asks for temporary credentials again by itself, and keeps its connections meanwhile.
	if old != nil && !old.credentials.Expires.IsZero() && !g.credentials.Expires.IsZero() {
		old.credentials = g.credentials
	}
	if old != nil && old.access == g.access {
		return
	}
	config := storage.S3Config{Endpoint: g.endpoint, Region: g.region, Addressing: g.addressing}
	if g.credentials.AccessKeyID != "" {
		config.Credentials = func(ctx context.Context) (storage.Credentials, error) { return s.credentials(ctx, folder) }
	}
	s.io.SetCredentials(folder+"/", config)
}

func (s *Store) credentials(ctx context.Context, folder string) (storage.Credentials, error) {
	newest := func() grant {
		s.mu.Lock()
		defer s.mu.Unlock()
		return *s.grants[folder]
	}
	if g := newest(); !g.credentials.Expires.IsZero() && time.Until(g.credentials.Expires) < refreshMargin {
		if _, err := s.Load(ctx, g.table); err != nil && time.Now().After(g.credentials.Expires) {
			return storage.Credentials{}, fmt.Errorf("renewing the credentials of table %s: %w", g.table, err)
		}
	}
	return newest().credentials, nil
}
