// Package rest calls a catalog's JSON API over HTTP, signed in as its properties say.
//
// Reads are retried here. A change is sent once, since only the caller can tell
// whether one that got no answer may be sent again.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// Client sends the requests of one catalog.
type Client struct {
	// Base starts every URL. It may be changed before the client is shared.
	Base string
	// service names the server in errors.
	service     string
	http        *http.Client
	readTimeout time.Duration
	headers     http.Header
	auth        authenticator
}

// NewClient doesn't connect yet. Its Base is the options' URI followed by root.
func NewClient(ctx context.Context, service, root string, headers http.Header, options metastore.Options) (*Client, error) {
	if parsed, err := url.Parse(options.URI); err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || !strings.HasPrefix(parsed.Scheme, "http") {
		return nil, fmt.Errorf("the URI of %s must be http:// or https:// with a host and a path, and no user or query", service)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext, transport.MaxIdleConnsPerHost = (&net.Dialer{Timeout: dialTimeout}).DialContext, 32
	c := &Client{
		Base: strings.TrimRight(options.URI, "/") + root, service: service, headers: headers,
		http: &http.Client{Transport: transport, Timeout: max(requestTimeout, options.ReadTimeout)}, readTimeout: cmp.Or(options.ReadTimeout, requestTimeout),
	}
	c.headers.Set("User-Agent", "lakesql")
	for key, value := range options.Properties {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			c.headers.Set(name, value)
		}
	}
	var err error
	c.auth, err = newAuthenticator(ctx, c, options.Properties)
	return c, err
}

// Close ends the connections that are idle.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// Segment spells a name so that it stays one segment of a path, even if it is dots or holds a plus.
func Segment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("%2E", len(name))
	}
	return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

// statusError is an answer that isn't a success.
type statusError struct {
	service string
	status  int
	// exception is the name of the server's exception, if it gave one.
	exception, message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s: %s", e.service, e.status, http.StatusText(e.status), e.message)
}

// StatusOf returns the HTTP status that an error holds, or 0.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// ExceptionOf returns the name that the server gave to an error, or "".
func ExceptionOf(err error) string {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.exception
	}
	return ""
}

// UnlessStatus replaces the error of one status by what it means.
func UnlessStatus(err error, status int, meaning error) error {
	if StatusOf(err) == status {
		return meaning
	}
	return err
}

// Call sends body as JSON unless it is nil, and parses the answer into result unless that is nil.
func (c *Client) Call(ctx context.Context, method, path string, body, result any) (err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		err = c.send(ctx, method, path, payload, result)
		status := StatusOf(err)
		if attempt == 1 && (status == http.StatusUnauthorized || status == statusTokenExpired) && c.auth.forget() {
			continue
		}
		// A server that hangs isn't waited for again.
		if errors.Is(err, context.DeadlineExceeded) {
			break
		} else if attempt >= readAttempts || status != http.StatusTooManyRequests && (method != http.MethodGet || !errors.Is(err, metastore.ErrUncertain)) {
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

func (c *Client) send(ctx context.Context, method, path string, payload []byte, result any) error {
	if method == http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.readTimeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Base+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	if request.Header = c.headers.Clone(); payload != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.auth.sign(request, payload); err != nil {
		return fmt.Errorf("signing in to %s: %w", c.service, err)
	}
	response, err := c.http.Do(request)
	if refused, ok := errors.AsType[*net.OpError](err); ok && refused.Op == "dial" {
		return fmt.Errorf("reaching %s: %w", c.service, refused)
	} else if err != nil {
		return unansweredError{fmt.Errorf("%s didn't answer: %w", c.service, err)}
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusRequestTimeout:
		return unansweredError{c.parseError(response, answer)}
	case response.StatusCode >= http.StatusMultipleChoices:
		return c.parseError(response, answer)
	case err == nil && result != nil:
		err = json.Unmarshal(answer, result)
	}
	if err != nil {
		return unansweredError{fmt.Errorf("reading the answer of %s: %w", c.service, err)}
	}
	return nil
}

// parseError knows Iceberg's form, and Gravitino's, which has the same fields at the top.
func (c *Client) parseError(response *http.Response, answer []byte) error {
	type cause struct{ Type, Message string }
	var parsed struct {
		cause
		Error cause
	}
	_ = json.Unmarshal(answer, &parsed) // any other form is quoted
	found := cmp.Or(parsed.Error, parsed.cause)
	if found.Message == "" {
		found.Message = fmt.Sprintf("%q", bytes.TrimSpace(answer[:min(len(answer), maxQuotedBytes)]))
	}
	if response.StatusCode == http.StatusUnauthorized && slices.Equal(response.Header.Values("WWW-Authenticate"), []string{"Negotiate"}) {
		found.Message = "it asks for Kerberos, which lakesql doesn't support"
	}
	return &statusError{c.service, response.StatusCode, found.Type, found.Message}
}
