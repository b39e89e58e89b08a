package accounts

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"slices"

	"lakesql/internal/sqlerr"
)

// The authentication plugins.
const (
	CachingSHA2 = "caching_sha2_password"
	Native      = "mysql_native_password"
)

const (
	maxPasswordBytes = 256
	// rounds is paid at an account's first login, and at each wrong password. MySQL takes 5,000.
	rounds = 100_000
)

// Password is what proves a password, which is empty if there is no Hash.
type Password struct {
	Plugin string `json:"plugin"`
	// Hash is PBKDF2 with SHA-256. For Native it is SHA-1 of SHA-1, as its protocol demands.
	Hash   []byte `json:"hash,omitempty"`
	Salt   []byte `json:"salt,omitempty"`
	Rounds int    `json:"rounds,omitempty"`
}

// NewPassword hashes a password for a plugin.
func NewPassword(plugin, text string) (Password, error) {
	password := Password{Plugin: plugin}
	switch {
	case plugin != Native && plugin != CachingSHA2:
		return password, sqlerr.New(1524, "Plugin '%s' is not loaded; there are %s and %s", plugin, CachingSHA2, Native)
	case len(text) > maxPasswordBytes:
		return password, sqlerr.New(nameTooLong, "a password takes at most %d bytes", maxPasswordBytes)
	case text == "":
		return password, nil
	case plugin == CachingSHA2:
		password.Salt, password.Rounds = []byte(rand.Text()), rounds
	}
	password.Hash = password.hashOf(text)
	return password, nil
}

// Decoy returns a password that nothing matches, and that takes as long to check as a real one.
func Decoy() Password {
	return Password{Plugin: CachingSHA2, Hash: []byte(rand.Text()), Salt: []byte(rand.Text()), Rounds: rounds}
}

func (p Password) hashOf(text string) []byte {
	if p.Plugin == Native {
		return sum1(sum1([]byte(text)))
	}
	hash, _ := pbkdf2.Key(sha256.New, text, p.Salt, p.Rounds, sha256.Size) // fails only for another length
	return hash
}

// IsEmpty reports whether the account has no password.
func (p Password) IsEmpty() bool { return len(p.Hash) == 0 }

// Is reports whether text is the password.
func (p Password) Is(text string) bool {
	if p.IsEmpty() {
		return text == ""
	}
	return subtle.ConstantTimeCompare(p.hashOf(text), p.Hash) == 1
}

// CheckText is Is, and lets the next logins go by CheckScramble.
func (s *Store) CheckText(password Password, text string) bool {
	if !password.Is(text) {
		return false
	}
	s.digests.Store(string(password.Hash), sum256(sum256([]byte(text))))
	return true
}

// CheckScramble reports whether a client's answer to a nonce proves the password.
// For CachingSHA2 it can tell only once CheckText has seen the password.
func (s *Store) CheckScramble(password Password, nonce, answer []byte) bool {
	sum, digest, mask := sum1, password.Hash, sum1(slices.Concat(nonce, password.Hash))
	if password.Plugin == CachingSHA2 {
		cached, ok := s.digests.Load(string(password.Hash))
		if !ok {
			return false
		}
		sum, digest = sum256, cached.([]byte)
		mask = sum256(slices.Concat(digest, nonce))
	}
	if len(answer) != len(mask) {
		return false
	}
	subtle.XORBytes(mask, mask, answer)
	return subtle.ConstantTimeCompare(sum(mask), digest) == 1
}

func sum1(data []byte) []byte {
	sum := sha1.Sum(data)
	return sum[:]
}

func sum256(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}
