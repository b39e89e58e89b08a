package accounts

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/netip"
)

// Listen opens a port for clients. An address beyond loopback takes a root with a password.
func (s *Store) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	directory, err := s.Current(context.Background())
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && directory.Find(Root).Password.IsEmpty() {
		return nil, fmt.Errorf("cannot listen on %q: root has no password, so only loopback addresses such as 127.0.0.1 are allowed; "+
			"LAKESQL_ROOT_PASSWORD gives it one", address)
	}
	return net.ListenTCP("tcp", resolved)
}

// Claimed returns the account whose password a client must prove. An unknown user,
// and one without a password who comes from beyond loopback, get one that nothing opens.
func (d *Directory) Claimed(user string, address netip.Addr) *Account {
	account := d.Match(user, address)
	if account == nil || account.Password.IsEmpty() && !address.IsLoopback() {
		return &Account{Password: Decoy()}
	}
	return account
}

// CheckOften is CheckText for a client that sends its password with each request: only the first is slow.
func (s *Store) CheckOften(password Password, text string) bool {
	cached, ok := s.digests.Load(string(password.Hash))
	return ok && subtle.ConstantTimeCompare(cached.([]byte), sum256(sum256([]byte(text)))) == 1 || s.CheckText(password, text)
}
