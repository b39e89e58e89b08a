package catalog

import (
	"context"
	"slices"
	"strings"
)

// Address returns the name by which another engine finds the table: that of its
// attached catalog, which is "" for the default one, then its namespace and its own.
func (t *Table) Address() (catalog string, parts []string) {
	prefix := strings.TrimSuffix(t.name.Database, strings.Join(t.stored.Namespace, levelSeparator))
	return strings.TrimSuffix(prefix, levelSeparator), append(slices.Clone(t.stored.Namespace), t.stored.Table)
}

// DiscardBranch removes a branch with the snapshots that only it has had since
// the snapshot fork. It deletes no file. It is a conflict if the branch moves meanwhile.
func (t *Transaction) DiscardBranch(ctx context.Context, name string, fork int64) error {
	return t.table.describe(t.staged.DiscardBranch(ctx, name, fork))
}
