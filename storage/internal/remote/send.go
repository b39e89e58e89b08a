package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"lakesql/storage/internal/blob"
	"lakesql/storage/internal/hedge"
)

// A page of a listing stays far below this.
const maxReplyBytes = 64 << 20

// Do sends one request that isn't a download, and follows no redirect. A
// lookup that is late gets a twin, as a download does.
func (n *Network) Do(request *http.Request) (*http.Response, error) {
	if isLookup := request.Method == http.MethodGet || request.Method == http.MethodHead; !isLookup || n.options.NoHedging {
		return n.send(request)
	}
	type outcome struct {
		response *http.Response
		err      error
		took     time.Duration
	}
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	outcomes := make(chan outcome, 1+hedge.MaxTwins)
	run := func() {
		start := time.Now()
		response, err := n.send(request.Clone(ctx))
		if err == nil {
			err = bufferBody(response)
		}
		outcomes <- outcome{response, err, time.Since(start)}
	}
	go run()
	policy := &n.endpointOf(request.URL.Host).lookups
	late := time.NewTicker(policy.Patience(0))
	defer late.Stop()
	for started, running, waits := 1, 1, 0; ; {
		select {
		case <-late.C:
			if waits++; started <= hedge.MaxTwins && policy.Allow(waits > 1) {
				started, running, waits = started+1, running+1, 0
				go run()
			}
		case o := <-outcomes:
			if running--; o.err == nil {
				policy.Observe(0, o.took, o.took)
				return o.response, nil
			} else if running == 0 {
				return nil, o.err
			}
		}
	}
}

func (n *Network) send(request *http.Request) (*http.Response, error) {
	query := request.URL.Query()
	blob.Count(request.Context(), func(usage *blob.Usage) {
		switch {
		case request.Method == http.MethodGet && query.Has("prefix"):
			usage.Lists.Add(1)
		case request.Method == http.MethodGet || request.Method == http.MethodHead:
			usage.Heads.Add(1)
		case request.Method == http.MethodDelete || query.Has("delete"):
			usage.Deletes.Add(1)
		default:
			usage.Puts.Add(1)
		}
	})
	return n.http.RoundTrip(request)
}

// bufferBody replaces the response's body with a copy that needs no connection.
func bufferBody(response *http.Response) error {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return errors.New("the reply is too long")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
}
