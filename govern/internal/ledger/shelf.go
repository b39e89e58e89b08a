package ledger

import (
	"context"
	"encoding/json"

	"lakesql/catalog"
)

// Shelf names a set of JSON documents, one for each table.
type Shelf[T any] string

// Get returns a table's document, or the zero value.
func (s Shelf[T]) Get(ctx context.Context, l *Ledger, table catalog.Name) (document T, err error) {
	document, _, err = s.read(ctx, l, table)
	return document, err
}

func (s Shelf[T]) read(ctx context.Context, l *Ledger, table catalog.Name) (document T, revision int64, err error) {
	var text []byte
	err = l.Row(ctx, "SELECT revision, document FROM @documents WHERE shelf = $1 AND db = $2 AND tbl = $3", string(s), table.Database, table.Table)(&revision, &text)
	if err == nil {
		err = json.Unmarshal(text, &document)
	}
	return document, revision, IgnoreNoRows(err)
}

// Put replaces a table's document.
func (s Shelf[T]) Put(ctx context.Context, l *Ledger, table catalog.Name, document *T) error {
	text, err := json.Marshal(document)
	if err == nil {
		_, err = l.Exec(ctx, `INSERT INTO @documents VALUES ($1, $2, $3, 1, $4) ON CONFLICT (shelf, db, tbl)
			DO UPDATE SET revision = documents.revision + 1, document = excluded.document`, string(s), table.Database, table.Table, string(text))
	}
	return err
}

// Edit changes a table's document. It runs edit again for as long as others change that first.
func (s Shelf[T]) Edit(ctx context.Context, l *Ledger, table catalog.Name, edit func(*T)) error {
	for {
		document, revision, err := s.read(ctx, l, table)
		if err != nil {
			return err
		}
		edit(&document)
		text, err := json.Marshal(&document)
		if err != nil {
			return err
		}
		swapped, err := l.Exec(ctx, `INSERT INTO @documents VALUES ($1, $2, $3, 1, $4) ON CONFLICT (shelf, db, tbl)
			DO UPDATE SET revision = documents.revision + 1, document = excluded.document WHERE documents.revision = $5`,
			string(s), table.Database, table.Table, string(text), revision)
		if swapped || err != nil {
			return err
		}
	}
}

// Each visits the documents of the tables that are wanted, by name. Neither function may use the ledger.
func (s Shelf[T]) Each(ctx context.Context, l *Ledger, isWanted func(catalog.Name) bool, visit func(catalog.Name, *T)) error {
	return l.Each(ctx, func(scan Scanner) error {
		var table catalog.Name
		var text []byte
		if err := scan(&table.Database, &table.Table, &text); err != nil || !isWanted(table) {
			return err
		}
		document := new(T)
		err := json.Unmarshal(text, document)
		if err == nil {
			visit(table, document)
		}
		return err
	}, "SELECT db, tbl, document FROM @documents WHERE shelf = $1 ORDER BY db, tbl", string(s))
}

// Delete removes a table's document.
func (s Shelf[T]) Delete(ctx context.Context, l *Ledger, table catalog.Name) error {
	_, err := l.Exec(ctx, "DELETE FROM @documents WHERE shelf = $1 AND db = $2 AND tbl = $3", string(s), table.Database, table.Table)
	return err
}
