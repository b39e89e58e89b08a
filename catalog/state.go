package catalog

import "context"

// State returns a small named document that all servers on the catalog share,
// such as their accounts. It is kept where views are. A missing one has revision 0.
func (c *Catalog) State(ctx context.Context, name string) (document string, revision int64, err error) {
	return c.views.State(ctx, name)
}

// SwapState stores a document as the next revision, unless another has followed the given one.
func (c *Catalog) SwapState(ctx context.Context, name, document string, revision int64) (swapped bool, err error) {
	return c.views.SwapState(ctx, name, document, revision)
}
