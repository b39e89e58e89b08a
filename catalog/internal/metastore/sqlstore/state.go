package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// State returns a named document and its revision, which is 0 if there is none.
func (s *Store) State(ctx context.Context, name string) (document string, revision int64, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT document, revision FROM lakesql_state WHERE catalog_name = $1 AND name = $2", s.Name, name).Scan(&document, &revision)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return "", 0, fmt.Errorf("reading the catalog: %w", err)
	}
	return document, revision, nil
}

// SwapState stores a document as the next revision, unless another has followed the given one.
func (s *Store) SwapState(ctx context.Context, name, document string, revision int64) (swapped bool, err error) {
	if revision == 0 {
		return s.exec(ctx, "INSERT INTO lakesql_state VALUES ($1, $2, 1, $3) ON CONFLICT DO NOTHING", s.Name, name, document)
	}
	return s.exec(ctx, "UPDATE lakesql_state SET document = $1, revision = revision + 1 WHERE catalog_name = $2 AND name = $3 AND revision = $4",
		document, s.Name, name, revision)
}
