package sqlstore

import (
	"context"

	"lakesql/catalog/internal/metastore"
)

// ViewDefinitions returns the definitions of a database's views.
func (s *Store) ViewDefinitions(ctx context.Context, database string) ([]string, error) {
	return s.texts(ctx, "SELECT definition FROM lakesql_views WHERE catalog_name = $1 AND database_name = $2", s.Name, database)
}

// PutView stores a view, which must be new unless replace is set.
func (s *Store) PutView(ctx context.Context, database, name, definition string, replace bool) error {
	onConflict := " ON CONFLICT DO NOTHING"
	if replace {
		onConflict = " ON CONFLICT (catalog_name, database_name, view_name) DO UPDATE SET definition = excluded.definition"
	}
	stored, err := s.exec(ctx, "INSERT INTO lakesql_views VALUES ($1, $2, $3, $4)"+onConflict, s.Name, database, name, definition)
	if err == nil && !stored {
		return metastore.ErrTableExists
	}
	return err
}

// DropView removes a view.
func (s *Store) DropView(ctx context.Context, database, name string) error {
	dropped, err := s.exec(ctx, "DELETE FROM lakesql_views WHERE catalog_name = $1 AND database_name = $2 AND view_name = $3", s.Name, database, name)
	if err == nil && !dropped {
		return metastore.ErrNoView
	}
	return err
}
