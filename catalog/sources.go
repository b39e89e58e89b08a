package catalog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// holderOf returns the source with the longest name that a database's starts with, or nil. The exact case wins a tie.
func holderOf(database string, sources []*source) (found *source) {
	for _, source := range sources {
		prefix := source.prefix()
		if len(database) < len(prefix) || !strings.EqualFold(database[:len(prefix)], prefix) {
			continue
		} else if found == nil || len(source.Name) > len(found.Name) || len(source.Name) == len(found.Name) && strings.HasPrefix(database, prefix) {
			found = source
		}
	}
	return found
}

// sourceOf returns the source of a database that has been found before. It asks no catalog.
func (c *Catalog) sourceOf(database string) *source {
	attached := holderOf(database, c.sources)
	if attached.metalake == nil {
		return attached
	}
	discovered, _ := attached.metalake.catalogs.last()
	return cmp.Or(holderOf(database, discovered), attached)
}

// findSource returns the source that has a database, or would have it.
func (c *Catalog) findSource(ctx context.Context, database string) (*source, error) {
	attached := holderOf(database, c.sources)
	if attached.metalake == nil {
		return attached, nil
	}
	return attached.metalake.find(ctx, database)
}

func (c *Catalog) findDatabase(ctx context.Context, name string) (database, error) {
	source, err := c.findSource(ctx, name)
	if err != nil {
		return database{}, err
	}
	return source.findDatabase(ctx, name)
}

// gather asks each source at once, and returns what came in their order.
func gather[T any](sources []*source, ask func(*source) ([]T, error)) ([]T, error) {
	answers, failures := make([][]T, len(sources)), make([]error, len(sources))
	var askers sync.WaitGroup
	for i, source := range sources {
		askers.Go(func() {
			if answers[i], failures[i] = ask(source); errors.Is(failures[i], errSlow) {
				failures[i] = source.describe(errSlow)
			}
		})
	}
	askers.Wait()
	return slices.Concat(answers...), errors.Join(failures...)
}

// allSources has a metalake's catalogs in its place. With an error, those of one that didn't answer in time are missing.
func (c *Catalog) allSources(ctx context.Context) ([]*source, error) {
	return gather(c.sources, func(s *source) ([]*source, error) {
		if s.metalake == nil {
			return []*source{s}, nil
		}
		return s.metalake.catalogs.glance(ctx, &c.background)
	})
}

// currentSources is allSources for one who must miss none.
func (c *Catalog) currentSources(ctx context.Context) ([]*source, error) {
	return gather(c.sources, func(s *source) ([]*source, error) {
		if s.metalake == nil {
			return []*source{s}, nil
		}
		return s.metalake.catalogs.get(ctx, true)
	})
}

// Databases returns all names, sorted. An attached catalog that doesn't answer
// in a few seconds is logged and left out.
func (c *Catalog) Databases(ctx context.Context) ([]string, error) {
	sources, undiscovered := c.allSources(ctx)
	var defaultErr error
	names, err := gather(sources, func(s *source) (names []string, err error) {
		var listing map[string][]string
		if s == c.sources[0] {
			listing, defaultErr = s.databases(ctx, false)
		} else if listing, err = s.listing.glance(ctx, &c.background); s.isCheap.Load() {
			s.listing.forget()
		}
		for name := range listing {
			if c.sourceOf(name) == s {
				names = append(names, name)
			}
		}
		return names, err
	})
	if failure := cmp.Or(defaultErr, context.Cause(ctx)); failure != nil {
		return nil, failure
	} else if err = errors.Join(undiscovered, err); err != nil {
		slog.Warn("an attached catalog's databases aren't listed", "cause", err)
	}
	slices.Sort(names)
	return names, nil
}
