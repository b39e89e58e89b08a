// Package reststore is a client of Iceberg's REST catalog protocol.
//
// Reads are retried here. A change is sent once, since only the commit layer can
// tell whether one that got no answer may be sent again.
package reststore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"lakesql/catalog/internal/metastore"
)

const (
	requestTimeout = time.Minute
	dialTimeout    = 10 * time.Second
	readAttempts   = 4
	firstPause     = 50 * time.Millisecond
	// maxQuotedBytes bounds what an error repeats of a reply that isn't the protocol's.
	maxQuotedBytes = 200
)

// client sends the requests of one catalog.
type client struct {
	// base ends in /v1, followed by the catalog's prefix once that is known.
	base    string
	http    *http.Client
	headers http.Header
	auth    authenticator
}

func newClient(ctx context.Context, uri string, properties map[string]string) (*client, error) {
	if parsed, err := url.Parse(uri); err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New("a REST catalog's URI must be a host and a path, with no user and no query")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext, transport.MaxIdleConnsPerHost = (&net.Dialer{Timeout: dialTimeout}).DialContext, 32
	c := &client{base: strings.TrimRight(uri, "/") + "/v1", http: &http.Client{Transport: transport, Timeout: requestTimeout}}
	c.headers = http.Header{"User-Agent": {"lakesql"}, "Accept": {"application/json"}}
	c.headers.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	for key, value := range properties {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			c.headers.Set(name, value)
		}
	}
	var err error
	c.auth, err = newAuthenticator(ctx, c, properties)
	return c, err
}

// statusError is an answer that isn't a success.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the REST catalog answered %d %s: %s", e.status, http.StatusText(e.status), e.message)
}

func statusOf(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// unlessStatus replaces the error of one status by what it means.
func unlessStatus(err error, status int, meaning error) error {
	if statusOf(err) == status {
		return meaning
	}
	return err
}

// call sends body as JSON unless it is nil, and parses the answer into result unless that is nil.
func (c *client) call(ctx context.Context, method, path string, body, result any) (err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		err = c.send(ctx, method, path, payload, result)
		status := statusOf(err)
		if attempt == 1 && (status == http.StatusUnauthorized || status == statusTokenExpired) && c.auth.forget() {
			continue
		}
		if attempt >= readAttempts || status != http.StatusTooManyRequests && (method != http.MethodGet || !errors.Is(err, metastore.ErrUncertain)) {
			break
		}
		select {
		case <-time.After(firstPause << attempt):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if unanswered, ok := errors.AsType[unansweredError](err); ok && method == http.MethodGet {
		return unanswered.error
	}
	return err
}

// unansweredError is a request that may have been carried out.
type unansweredError struct{ error }

func (e unansweredError) Unwrap() []error { return []error{e.error, metastore.ErrUncertain} }

func (c *client) send(ctx context.Context, method, path string, payload []byte, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	if request.Header = c.headers.Clone(); payload != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.auth.sign(request, payload); err != nil {
		return fmt.Errorf("signing in to the REST catalog: %w", err)
	}
	response, err := c.http.Do(request)
	if refused, ok := errors.AsType[*net.OpError](err); ok && refused.Op == "dial" {
		return fmt.Errorf("reaching the REST catalog: %w", refused)
	} else if err != nil {
		return unansweredError{err}
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusRequestTimeout:
		return unansweredError{parseError(response.StatusCode, answer)}
	case response.StatusCode >= http.StatusMultipleChoices:
		return parseError(response.StatusCode, answer)
	case err == nil && result != nil:
		err = json.Unmarshal(answer, result)
	}
	if err != nil {
		return unansweredError{fmt.Errorf("reading the REST catalog's answer: %w", err)}
	}
	return nil
}

func parseError(status int, answer []byte) error {
	var parsed struct {
		Error struct{ Message string }
	}
	if json.Unmarshal(answer, &parsed) != nil || parsed.Error.Message == "" {
		parsed.Error.Message = fmt.Sprintf("%q", bytes.TrimSpace(answer[:min(len(answer), maxQuotedBytes)]))
	}
	return &statusError{status, parsed.Error.Message}
}

// page is a part of a listing.
type page struct {
	Namespaces  [][]string
	Identifiers []identifier
	Next        string `json:"next-page-token"`
}

// list returns all pages as one.
func (c *client) list(ctx context.Context, path string, query url.Values) (all page, err error) {
	query = maps.Clone(query)
	for tokens := []string{""}; ; {
		var p page
		query.Set("pageToken", tokens[len(tokens)-1])
		if err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &p); err != nil {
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
