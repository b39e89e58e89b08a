package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"lakesql/catalog/internal/fileset"
	"lakesql/catalog/internal/paimon"
)

// AlterProperties is ALTER TABLE for a Paimon table or a fileset, of which only
// properties can change. check sees the result before it is stored, and may refuse it.
func (t *Table) AlterProperties(ctx context.Context, alterations []Alteration, check func(*Table) error) error {
	edit := func(properties map[string]string) error {
		for _, alteration := range alterations {
			switch a := alteration.(type) {
			case SetProperties:
				maps.Copy(properties, a.Properties)
			case RemoveProperties:
				for _, key := range a.Keys {
					if _, isSet := properties[key]; !isSet && !a.IfExists {
						return fmt.Errorf("it has no property %q", key)
					}
					delete(properties, key)
				}
			default:
				return errors.Unwrap(t.checkIceberg())
			}
		}
		return nil
	}
	switch {
	case t.store == nil:
		return t.describe(errInNoCatalog)
	case t.IsPaimon():
		return t.describe(t.paimon().AlterOptions(ctx, edit, func(next *paimon.Table) error { return check(t.at(next.Version())) }))
	case t.IsFileset():
		return t.describe(t.changeFileset(ctx, func(next *fileset.Fileset) error {
			if err := edit(next.Properties); err != nil {
				return err
			} else if err := checkColdFolder(next); err != nil {
				return err
			}
			return check(t.at(next.Version()))
		}))
	}
	return t.describe(errors.New("an Iceberg table is altered in a transaction"))
}
