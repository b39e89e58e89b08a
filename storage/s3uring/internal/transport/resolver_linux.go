package transport

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// S3 changes its answers every few seconds. Asking again spreads connections over more servers.
const addressLifetime = 10 * time.Second

// resolver spreads new connections over all of a host's addresses.
type resolver struct {
	mu    sync.Mutex
	known map[origin]*addressList
}

type addressList struct {
	preferred, others []netip.AddrPort // by whether they are of the family that the system ranks first
	expires           time.Time
	turn              int
}

// next returns the addresses in the order in which one connection should try them.
func (a *addressList) next() []netip.AddrPort {
	a.turn = (a.turn + 1) % len(a.preferred)
	return slices.Concat(a.preferred[a.turn:], a.preferred[:a.turn], a.others)
}

// cached returns nil where a lookup is due.
func (r *resolver) cached(of origin) []netip.AddrPort {
	r.mu.Lock()
	defer r.mu.Unlock()
	if list := r.known[of]; list != nil && time.Now().Before(list.expires) {
		return list.next()
	}
	return nil
}

// lookup blocks. The net package merges concurrent lookups of one host.
func (r *resolver) lookup(ctx context.Context, of origin) ([]netip.AddrPort, error) {
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", of.port)
	if err != nil {
		return nil, err
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", of.host)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, &net.DNSError{Err: "no address", Name: of.host, IsNotFound: true}
	}
	list := &addressList{expires: time.Now().Add(addressLifetime)}
	for _, ip := range found {
		if address := netip.AddrPortFrom(ip.Unmap(), uint16(port)); address.Addr().Is4() == found[0].Unmap().Is4() {
			list.preferred = append(list.preferred, address)
		} else {
			list.others = append(list.others, address)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known = map[origin]*addressList{}
	}
	if previous := r.known[of]; previous != nil {
		list.turn = previous.turn
	}
	r.known[of] = list
	return list.next(), nil
}
