// Package network defines the functions on IP addresses.
package network

import (
	"net/netip"
	"strconv"
	"strings"

	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
	"lakesql/planner/internal/function/typing"
)

// Functions lists the package's functions.
var Functions = typing.Definitions{
	"inet_aton":  typing.Define(types.Uint64Type, addressToNumber, typing.Text),
	"inet_ntoa":  typing.Define(types.StringType, numberToAddress, typing.Integer),
	"inet6_aton": typing.Define(types.BinaryType, addressToBytes, typing.Text),
	"inet6_ntoa": typing.Define(types.StringType, bytesToAddress, typing.Text),

	"is_ipv4":        testOfText(netip.Addr.Is4),
	"is_ipv6":        testOfText(netip.Addr.Is6),
	"is_ipv4_mapped": testOfBytes(netip.Addr.Is4In6),
	"is_ipv4_compat": testOfBytes(func(a netip.Addr) bool { return isBelow(a, 32) && !isBelow(a, 1) }),
}

func testOfText(test func(netip.Addr) bool) typing.Definition {
	return typing.Define(types.BoolType, func(r *kernel.Row) { r.SetBool(test(parse(r.Text(0)))) }, typing.Text)
}

func testOfBytes(test func(netip.Addr) bool) typing.Definition {
	return typing.Define(types.BoolType, func(r *kernel.Row) { r.SetBool(test(unpack(r))) }, typing.Text)
}

// isBelow reports whether an IPv6 address has only so many bits.
func isBelow(address netip.Addr, bits int) bool {
	return netip.PrefixFrom(netip.IPv6Unspecified(), 128-bits).Contains(address)
}

// parse returns the zero value for what is no address. Unlike Go, MySQL takes 010.0.0.1, and no zone.
func parse(text string) netip.Addr {
	const longest = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")
	if len(text) > longest || strings.Contains(text, "%") {
		return netip.Addr{}
	}
	address, err := netip.ParseAddr(text)
	if start := strings.LastIndexByte(text, ':') + 1; err != nil && strings.Contains(text[start:], ".") {
		parts := strings.Split(text[start:], ".")
		for i, part := range parts {
			if n, err := strconv.ParseUint(part, 10, 8); err == nil && len(part) <= 3 {
				parts[i] = strconv.FormatUint(n, 10)
			}
		}
		address, _ = netip.ParseAddr(text[:start] + strings.Join(parts, "."))
	}
	return address
}

// unpack returns the zero value unless the argument is a binary string of an address's length.
func unpack(r *kernel.Row) (address netip.Addr) {
	if r.Type(0).Kind == types.Binary {
		address, _ = netip.AddrFromSlice(r.Bytes(0))
	}
	return address
}

func addressToBytes(r *kernel.Row) {
	if address := parse(r.Text(0)); address.IsValid() {
		r.SetBuffer(append(r.Buffer(), address.AsSlice()...))
	} else {
		r.Reject(typing.WrongValueForFunction, "Incorrect string value: '%.128s' for function inet6_aton", strings.ToValidUTF8(r.Text(0), "?"))
	}
}

func bytesToAddress(r *kernel.Row) {
	switch address := unpack(r); {
	case !address.IsValid():
		r.Reject(typing.WrongValueForFunction, "Incorrect string value: '%.128s' for function inet6_ntoa", strings.ToValidUTF8(r.Text(0), "?"))
	case isBelow(address, 32) && !isBelow(address, 16):
		r.SetBuffer(netip.AddrFrom4([4]byte(r.Bytes(0)[12:])).AppendTo(append(r.Buffer(), "::"...)))
	default:
		r.SetText(withGap(address.String()))
	}
}

// withGap shortens even a single group of zeros, as MySQL does.
func withGap(address string) string {
	switch {
	case strings.Contains(address, "::"):
		return address
	case strings.HasPrefix(address, "0:"):
		return ":" + address[1:]
	case strings.HasSuffix(address, ":0") && !strings.Contains(address, ":0:"):
		return address[:len(address)-1] + ":"
	}
	return strings.Replace(address, ":0:", "::", 1)
}

// addressToNumber also reads the short forms: 127.1 is 127.0.0.1.
func addressToNumber(r *kernel.Row) {
	var address, part int64
	text, dots := r.Text(0), 0
	ok := text != "" && text[len(text)-1] != '.'
	for i := 0; ok && i < len(text); i++ {
		if text[i] == '.' {
			address, part, dots = address<<8|part, 0, dots+1
			ok = dots <= 3
		} else {
			part = part*10 + int64(text[i]-'0')
			ok = text[i]-'0' <= 9 && part <= 255
		}
	}
	if !ok {
		r.Reject(typing.WrongValueForFunction, "Incorrect string value: '%.128s' for function inet_aton", text)
		return
	}
	r.SetExact(types.Wide(address<<(8*(4-dots)) | part))
}

func numberToAddress(r *kernel.Row) {
	if n := r.Int(0); n>>32 != 0 {
		r.Reject(typing.WrongValueForFunction, "Incorrect integer value: '%d' for function inet_ntoa", n)
	} else {
		r.SetBuffer(netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).AppendTo(r.Buffer()))
	}
}
