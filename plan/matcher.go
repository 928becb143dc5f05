package plan

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"sort"
	"strings"
)

// Shorter secrets are hidden only where they are marked, since their copies
// cannot be told from ordinary text.
const (
	minWordSecret = 4 // found as a whole word
	minSecret     = 6 // found anywhere
	filterBits    = 22
)

// matcher finds any of many secrets in a text, at a cost for each byte that
// hardly grows with their number.
type matcher struct {
	sorted []string
	// filter has a bit for the hash of each secret's first bytes.
	filter   []uint64
	hasShort bool
}

func newMatcher(secrets map[string]bool) *matcher {
	forms := make(map[string]bool, len(secrets))
	for secret := range secrets {
		for _, form := range encodings(secret) {
			if len(strings.TrimSpace(form)) >= minWordSecret && form != "true" && form != "false" && form != "null" {
				forms[form] = true
			}
		}
	}
	if len(forms) == 0 {
		return nil
	}
	m := &matcher{sorted: slices.Sorted(maps.Keys(forms)), filter: make([]uint64, 1<<filterBits/64)}
	for _, secret := range m.sorted {
		width := minSecret
		if len(secret) < minSecret {
			width, m.hasShort = minWordSecret, true
		}
		slot := hashPrefix(load([]byte(secret)), width)
		m.filter[slot/64] |= 1 << (slot % 64)
	}
	return m
}

// encodings returns the forms in which a configuration commonly passes a secret on.
func encodings(secret string) []string {
	if strings.Contains(secret, RedactedText) { // the plan has been redacted before
		return nil
	}
	forms := []string{secret, strings.TrimSpace(secret)}
	if len(secret) < minSecret {
		return forms
	}
	forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(secret)))
	if escaped := url.QueryEscape(secret); escaped != secret {
		html, _ := json.Marshal(secret) // a string always encodes
		plain := appendString(nil, secret)
		forms = append(forms, escaped, url.PathEscape(secret), string(html[1:len(html)-1]), string(plain[1:len(plain)-1]))
	}
	return forms
}

func load(text []byte) uint64 {
	if len(text) >= 8 {
		return binary.LittleEndian.Uint64(text)
	}
	var padded [8]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint64(padded[:])
}

func hashPrefix(word uint64, width int) uint64 {
	return (word & (1<<(8*width) - 1)) * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

func (m *matcher) mayStart(word uint64, width int) bool {
	slot := hashPrefix(word, width)
	return m.filter[slot/64]&(1<<(slot%64)) != 0
}

// longest returns the length of the longest secret that text starts with.
func (m *matcher) longest(text []byte) int {
	for candidates := m.sorted; len(text) >= minWordSecret; {
		i := sort.Search(len(candidates), func(i int) bool { return candidates[i] > string(text) })
		if i == 0 {
			break
		}
		nearest, shared := candidates[i-1], 0
		for shared < min(len(nearest), len(text)) && nearest[shared] == text[shared] {
			shared++
		}
		if shared == len(nearest) {
			return shared
		}
		candidates, text = candidates[:i-1], text[:shared]
	}
	return 0
}

func wordByte(text []byte, i int) bool {
	return i >= 0 && i < len(text) && (text[i]|0x20-'a' < 26 || text[i]-'0' < 10)
}

// scrub returns text with each run of secrets replaced, or nil if it has none.
func (m *matcher) scrub(text []byte) (out []byte) {
	if m == nil {
		return nil
	}
	done := 0
	for i := 0; i+minWordSecret <= len(text); i++ {
		word := load(text[i:])
		if !m.mayStart(word, minSecret) && (!m.hasShort || !m.mayStart(word, minWordSecret)) {
			continue
		}
		n := m.longest(text[i:])
		for n > 0 && n < minSecret && (wordByte(text, i-1) || wordByte(text, i+n)) {
			n = m.longest(text[i : i+n-1])
		}
		if n == 0 {
			continue
		}
		if i >= done {
			out = append(append(out, text[done:i]...), RedactedText...)
		}
		if done = max(done, i+n); done == len(text) {
			break
		}
	}
	if out == nil {
		return nil
	}
	return append(out, text[done:]...)
}
