package relay

import (
	"bytes"
	"unicode"
)

// typeNames holds the name of every type that a slice may need, among other words.
type typeNames map[string]bool

// namesIn takes every word of the configuration for the name of a type. So it misses no kind of block,
// be it an action, a data source in a check or one end of a move, and a word that names no type costs nothing.
func namesIn(texts [][]byte, stateTypes []string) typeNames {
	names := typeNames{}
	for _, name := range stateTypes {
		names[name] = true
	}
	endsWord := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, text := range texts {
		for word := range bytes.FieldsFuncSeq(text, endsWord) {
			if !names[string(word)] { // a lookup allocates nothing
				names[string(word)] = true
			}
		}
	}
	return names
}
