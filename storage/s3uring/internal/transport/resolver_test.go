package transport

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

var store = origin{host: "store.test", port: "http"}

func loopback(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
}

// firstChoices counts, by port, where 120 connections would go.
func firstChoices(t *testing.T, r *resolver) map[uint16]int {
	counts := map[uint16]int{}
	for range 120 {
		order, err := r.lookup(t.Context(), store)
		require.NoError(t, err)
		counts[order[0].Port()]++
	}
	return counts
}

func TestResolverRanksAndRetires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := []netip.AddrPort{loopback(1), loopback(2), loopback(3)}
		r := &resolver{find: func(context.Context, string, string) ([]netip.AddrPort, error) { return answer, nil }}
		require.Equal(t, map[uint16]int{1: 40, 2: 40, 3: 40}, firstChoices(t, r))

		r.observeMTU(store, loopback(3), 9001)
		require.Equal(t, map[uint16]int{1: 30, 2: 30, 3: 60}, firstChoices(t, r))

		for range minBodies {
			r.observeBody(store, loopback(1), 3<<20, time.Second)
			r.observeBody(store, loopback(2), 2<<20, time.Second)
			r.observeBody(store, loopback(3), 1<<19, time.Second)
		}
		require.Equal(t, map[uint16]int{1: 72, 2: 48}, firstChoices(t, r))
		require.True(t, r.isRetired(store, loopback(3)))

		r.observeFailure(store, loopback(1))
		require.Equal(t, map[uint16]int{2: 120}, firstChoices(t, r))
		r.observeFailure(store, loopback(2))
		require.False(t, r.isRetired(store, loopback(2)), "there is nothing better")

		answer = []netip.AddrPort{loopback(4)}
		time.Sleep(retirement)
		require.Len(t, firstChoices(t, r), 4, "the retired come back, and answers add up")
		time.Sleep(addressLifetime)
		require.Equal(t, map[uint16]int{4: 120}, firstChoices(t, r))
	})
}

type discarder struct {
	buffer [4096]byte
	done   chan error
}

func (d *discarder) Head(*http.Response) error { return nil }
func (d *discarder) Buffer() []byte            { return d.buffer[:] }
func (d *discarder) Advance(int)               {}
func (d *discarder) Done(err error)            { d.done <- err }

func TestConnectionsAvoidDeadAndRetiredAddresses(t *testing.T) {
	for _, mode := range []string{"uring", "portable"} {
		t.Run(mode, func(t *testing.T) {
			var served [3]atomic.Int32
			var addresses []netip.AddrPort
			for i := range served {
				server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served[i].Add(1) }))
				addresses = append(addresses, netip.MustParseAddrPort(server.Listener.Addr().String()))
				defer server.Close()
				if i == 0 {
					server.Close()
				}
			}
			config := Config{
				StallTimeout: time.Minute, MaxIdle: 8, Proxy: func(*url.URL) (*url.URL, error) { return nil, nil },
				Lookup: func(context.Context, string, string) ([]netip.AddrPort, error) { return addresses, nil },
			}
			transport, to := NewPortable(config), origin{host: store.host, port: "80"}
			if mode == "uring" {
				var err error
				if transport, err = NewUring(config); err != nil {
					t.Skip(err)
				}
			}
			defer transport.Close()
			get := func() {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://store.test:80/", nil)
				require.NoError(t, err)
				receiver := &discarder{done: make(chan error)}
				go transport.Send(request, receiver)
				require.NoError(t, <-receiver.done)
			}
			get()
			used := 1 + served[2].Load()
			transport.(interface{ addresses() *resolver }).addresses().observeFailure(to, addresses[used])
			for range 5 {
				get()
			}
			require.EqualValues(t, 1, served[used].Load(), "its idle connection is given up")
			require.EqualValues(t, 5, served[3-used].Load())
		})
	}
}

func (p *portable) addresses() *resolver { return &p.resolver }
