// Package scrub hides known secrets in a text, in the forms in which
// configurations, engines and providers pass them on: whole, line by line, as
// fields of a document that was encoded anew, quoted, escaped or in base64.
package scrub

import (
	"encoding/binary"
	"maps"
	"slices"
	"sort"
)

// Placeholder stands where a secret was.
const Placeholder = "(sensitive value)"

// Anything shorter is not looked for, since it cannot be told from ordinary text.
const (
	minWordSecret = 4 // found as a whole word
	minSecret     = 6 // found anywhere
)

const filterBits = 22

// Scrubber finds any of many secrets in a text, at a cost for each byte that
// hardly grows with their number. It is immutable. A nil Scrubber hides nothing.
type Scrubber struct {
	sorted []string
	// onlyAfter holds the forms that are secret only where one of some words comes before them.
	onlyAfter map[string]map[string]bool
	// filter has a bit for the hash of each form's first bytes.
	filter   []uint64
	hasShort bool
}

// New returns a Scrubber for the secrets, or nil if none is long enough to look for.
func New(secrets []string) *Scrubber {
	found := pieces{onlyAfter: map[string]map[string]bool{}}
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) { // most are repeats
		found.add(secret, 0)
	}
	for _, form := range found.anywhere {
		delete(found.onlyAfter, form)
	}
	forms := slices.AppendSeq(found.anywhere, maps.Keys(found.onlyAfter))
	if len(forms) == 0 {
		return nil
	}
	slices.Sort(forms)
	s := &Scrubber{sorted: slices.Compact(forms), onlyAfter: found.onlyAfter, filter: make([]uint64, 1<<filterBits/64)}
	for _, form := range s.sorted {
		width := minSecret
		if len(form) < minSecret {
			width, s.hasShort = minWordSecret, true
		}
		slot := hashPrefix(load([]byte(form)), width)
		s.filter[slot/64] |= 1 << (slot % 64)
	}
	return s
}

// Text returns text with [Placeholder] for each run of secrets.
func (s *Scrubber) Text(text string) string {
	if s == nil {
		return text
	}
	if scrubbed := s.Changed([]byte(text)); scrubbed != nil {
		return string(scrubbed)
	}
	return text
}

// Changed is [Scrubber.Text] for bytes, but returns nil if text holds no secret.
func (s *Scrubber) Changed(text []byte) []byte {
	if s == nil {
		return nil
	}
	var out []byte
	done := 0
	for i := 0; i+minWordSecret <= len(text) && done < len(text); i++ {
		word := load(text[i:])
		if !s.mayStart(word, minSecret) && (!s.hasShort || !s.mayStart(word, minWordSecret)) {
			continue
		}
		n := s.longest(text[i:])
		for n > 0 && !s.isSecretAt(text, i, i+n) {
			n = s.longest(text[i : i+n-1])
		}
		if n == 0 {
			continue
		}
		if i >= done {
			out = append(out, text[done:i]...)
			out = append(out, Placeholder...)
		}
		done = max(done, i+n)
	}
	if out == nil {
		return nil
	}
	return append(out, text[done:]...)
}

// isSecretAt judges a form by what stands around it.
func (s *Scrubber) isSecretAt(text []byte, start, end int) bool {
	insideWord := wordByte(text, start-1) || wordByte(text, end)
	if words, ok := s.onlyAfter[string(text[start:end])]; ok {
		return !insideWord && words[string(lastWord(text[:start]))]
	}
	return end-start >= minSecret || !insideWord
}

// lastWord returns the last run of letters and digits, if it is near the end of text.
func lastWord(text []byte) []byte {
	const reach = 128
	text = text[max(len(text)-reach, 0):]
	end := len(text)
	for end > 0 && !wordByte(text, end-1) {
		end--
	}
	start := end
	for wordByte(text, start-1) {
		start--
	}
	return text[start:end]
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

func (s *Scrubber) mayStart(word uint64, width int) bool {
	slot := hashPrefix(word, width)
	return s.filter[slot/64]&(1<<(slot%64)) != 0
}

// longest returns the length of the longest secret that text starts with.
func (s *Scrubber) longest(text []byte) int {
	for candidates := s.sorted; len(text) >= minWordSecret; {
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
