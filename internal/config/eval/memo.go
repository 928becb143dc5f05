package eval

// Memo remembers one answer for each key. The zero Memo is ready for use.
type Memo[K comparable, V any] map[K]V

// Get returns the answer for key, which compute gives the first time.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	if answer, found := (*m)[key]; found {
		return answer
	}
	return m.Set(key, compute())
}

// Set replaces the answer for key, and returns the new one.
func (m *Memo[K, V]) Set(key K, answer V) V {
	if *m == nil {
		*m = Memo[K, V]{}
	}
	(*m)[key] = answer
	return answer
}
