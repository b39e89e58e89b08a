package reststore

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// page is a part of a listing.
type page struct {
	Namespaces  [][]string
	Identifiers []identifier
	Next        string `json:"next-page-token"`
}

// list returns all pages as one.
func (s *Store) list(ctx context.Context, path string, query url.Values) (all page, err error) {
	query = maps.Clone(query)
	for tokens := []string{""}; ; {
		var p page
		query.Set("pageToken", tokens[len(tokens)-1])
		if err := s.Call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &p); err != nil {
			return page{}, err
		}
		all.Namespaces, all.Identifiers = append(all.Namespaces, p.Namespaces...), append(all.Identifiers, p.Identifiers...)
		if p.Next == "" {
			return all, nil
		} else if slices.Contains(tokens, p.Next) {
			return page{}, errors.New("the REST catalog's listing goes in a circle")
		}
		tokens = append(tokens, p.Next)
	}
}
