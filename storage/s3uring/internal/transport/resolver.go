package transport

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// S3 changes its answers every few seconds. Asking again finds more of its servers.
	lookupLifetime = 10 * time.Second
	// An address that no answer has named for this long is forgotten.
	addressLifetime = 2 * time.Minute
	retirement      = 30 * time.Second

	// A smaller body says more about the clock than about the link.
	minTimedBytes = 256 << 10
	// An address is judged after this many bodies, against the median of its host's.
	minBodies = 4
	slowShare = 0.5
	// The paper found the servers behind jumbo frames to be the faster ones.
	standardMTU = 1500
	jumboWeight = 2
)

// resolver spreads connections over a host's addresses in proportion to their
// speed, and retires for a while those that fail or are slow.
type resolver struct {
	find func(ctx context.Context, host, port string) ([]netip.AddrPort, error)

	mu    sync.Mutex
	hosts map[origin]*host
}

type host struct {
	addresses map[netip.AddrPort]*address
	expires   time.Time
}

type address struct {
	at             netip.AddrPort
	isFallback     bool // of the family that the system ranks second
	seenAt         time.Time
	retiredUntil   time.Time
	bytesPerSecond float64
	bodies         int
	mtu            int
	credit         float64 // for weighted round robin
}

func (a *address) isRetired(now time.Time) bool { return now.Before(a.retiredUntil) }

// retire forgets the address's speed, so that it comes back with a fresh chance.
func (a *address) retire() { a.retiredUntil, a.bodies = time.Now().Add(retirement), 0 }

// medianSpeed returns 0 until an address has been judged.
func (h *host) medianSpeed() float64 {
	var speeds []float64
	for _, a := range h.addresses {
		if a.bodies >= minBodies {
			speeds = append(speeds, a.bytesPerSecond)
		}
	}
	if slices.Sort(speeds); speeds == nil {
		return 0
	}
	return speeds[len(speeds)/2]
}

// next returns the addresses in the order in which one connection should try them.
func (h *host) next() []netip.AddrPort {
	now, median := time.Now(), h.medianSpeed()
	ranked := slices.Collect(maps.Values(h.addresses))
	tier := func(a *address) int {
		switch {
		case a.isRetired(now):
			return 2
		case a.isFallback:
			return 1
		}
		return 0
	}
	best, total := tier(slices.MinFunc(ranked, func(a, b *address) int { return tier(a) - tier(b) })), 0.0
	for _, a := range ranked {
		weight := 1.0
		if a.bodies >= minBodies {
			weight = a.bytesPerSecond / median
		} else if a.mtu > standardMTU {
			weight = jumboWeight
		}
		if tier(a) == best {
			a.credit, total = a.credit+weight, total+weight
		}
	}
	slices.SortFunc(ranked, func(a, b *address) int {
		return cmp.Or(tier(a)-tier(b), cmp.Compare(b.credit, a.credit), a.at.Compare(b.at))
	})
	ranked[0].credit -= total
	order := make([]netip.AddrPort, len(ranked))
	for i, a := range ranked {
		order[i] = a.at
	}
	return order
}

// cached returns nil where a lookup is due.
func (r *resolver) cached(of origin) []netip.AddrPort {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h := r.hosts[of]; h != nil && time.Now().Before(h.expires) {
		return h.next()
	}
	return nil
}

// lookup may block.
func (r *resolver) lookup(ctx context.Context, of origin) ([]netip.AddrPort, error) {
	if addresses := r.cached(of); addresses != nil {
		return addresses, nil
	}
	find := r.find
	if find == nil {
		find = systemLookup
	}
	found, err := find(ctx, of.host, of.port)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, &net.DNSError{Err: "no address", Name: of.host, IsNotFound: true}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hosts == nil {
		r.hosts = map[origin]*host{}
	}
	if r.hosts[of] == nil {
		r.hosts[of] = &host{addresses: map[netip.AddrPort]*address{}}
	}
	h, now := r.hosts[of], time.Now()
	for _, at := range found {
		a := cmp.Or(h.addresses[at], &address{at: at})
		h.addresses[at], a.seenAt, a.isFallback = a, now, at.Addr().Is4() != found[0].Addr().Is4()
	}
	maps.DeleteFunc(h.addresses, func(_ netip.AddrPort, a *address) bool { return now.Sub(a.seenAt) > addressLifetime })
	h.expires = now.Add(lookupLifetime)
	return h.next(), nil
}

// systemLookup leaves it to the net package to merge concurrent lookups of one host.
func systemLookup(ctx context.Context, host, service string) (found []netip.AddrPort, err error) {
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, ip := range ips {
		found = append(found, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
	}
	return found, err
}

// with runs use on an address, if it is known.
func (r *resolver) with(of origin, at netip.AddrPort, use func(*host, *address)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h := r.hosts[of]; h != nil && h.addresses[at] != nil {
		use(h, h.addresses[at])
	}
}

// isRetired reports that an open connection is worth giving up for one to a better address.
func (r *resolver) isRetired(of origin, at netip.AddrPort) (retired bool) {
	r.with(of, at, func(h *host, a *address) {
		if now := time.Now(); a.isRetired(now) {
			for _, other := range h.addresses {
				retired = retired || !other.isRetired(now)
			}
		}
	})
	return retired
}

func (r *resolver) observeMTU(of origin, at netip.AddrPort, mtu int) {
	r.with(of, at, func(_ *host, a *address) { a.mtu = mtu })
}

func (r *resolver) observeFailure(of origin, at netip.AddrPort) {
	r.with(of, at, func(_ *host, a *address) { a.retire() })
}

func (r *resolver) observeBody(of origin, at netip.AddrPort, sizeBytes int, took time.Duration) {
	if sizeBytes < minTimedBytes {
		return
	}
	speed := float64(sizeBytes) / max(took, time.Millisecond).Seconds()
	r.with(of, at, func(h *host, a *address) {
		a.bodies++
		a.bytesPerSecond += (speed - a.bytesPerSecond) / float64(min(a.bodies, 16))
		if a.bodies >= minBodies && len(h.addresses) > 1 && a.bytesPerSecond < slowShare*h.medianSpeed() {
			a.retire()
		}
	})
}
