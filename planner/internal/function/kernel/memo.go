package kernel

import "strings"

// Memo remembers what recent patterns, paths or names compiled to. It belongs to one worker.
type Memo[T any] struct {
	compile  func(string) T
	known    map[string]T
	lastKey  string
	lastSeen T
}

const maxMemoEntries = 256

// NewMemo returns an empty memo of compile.
func NewMemo[T any](compile func(string) T) *Memo[T] {
	return &Memo[T]{compile: compile, known: map[string]T{}}
}

// Get returns compile of key.
func (m *Memo[T]) Get(key string) T {
	if key == m.lastKey && len(m.known) > 0 {
		return m.lastSeen
	}
	key = strings.Clone(key)
	compiled, ok := m.known[key]
	if !ok {
		if compiled = m.compile(key); len(m.known) == maxMemoEntries {
			clear(m.known)
		}
		m.known[key] = compiled
	}
	m.lastKey, m.lastSeen = key, compiled
	return compiled
}
