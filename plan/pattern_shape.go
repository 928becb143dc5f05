package plan

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// segment is what stands between two dots of a pattern.
type segment struct {
	name     string
	key      string // with its brackets; [*] is the same as none
	optional bool   // an address matches without it too
}

var segmentText = regexp.MustCompile(`^([\pL\pM\pN_*-]+)(?:\[\*\]|(` + anyKey + `))?`)

func splitPattern(text string) ([]segment, error) {
	errNames := errors.New("expected names joined by dots")
	var segments []segment
	for {
		match := segmentText.FindStringSubmatch(text)
		if match == nil {
			return nil, errNames
		}
		segments = append(segments, segment{name: match[1], key: match[2]})
		text = text[len(match[0]):]
		switch {
		case text == "":
			return segments, nil
		case text[0] == '[':
			return nil, errors.New("brackets must hold a number, * or a quoted string")
		case text[0] != '.':
			return nil, errNames
		}
		text = text[1:]
	}
}

func (s segment) isAnything() bool { return strings.Trim(s.name, "*") == "" && s.key == "" }

// markOptional makes a pattern match what it reads as. Each rule is narrow,
// since a pattern that matches more also allows more, and excepts more.
func markOptional(segments []segment) []segment {
	isModuleName := func(i int) bool { return i > 0 && segments[i-1].name == "module" }
	// A final * after a type and a name stands for the instances.
	if typ := len(segments) - 3; typ >= 0 && segments[typ+2].isAnything() {
		isType := !segments[typ].isAnything() && !isKeyword(segments[typ].name) && !isModuleName(typ)
		if isType {
			segments = segments[:typ+2]
		}
	}
	for i, s := range segments[:len(segments)-1] {
		startsStep := i == 0 || isModuleName(i-1) && !isModuleName(i)
		afterAnyModules := i > 0 && segments[i-1].isAnything() && i+2 < len(segments)
		anyModules := s.isAnything() && startsStep
		// An address may start with "resource", but its canonical form does not.
		resourceKeyword := s.name == "resource" && s.key == "" && (startsStep || afterAnyModules)
		segments[i].optional = anyModules || resourceKeyword
	}
	return segments
}

var modeKeywords = []string{"resource", "data", "ephemeral", "action"}

func isKeyword(name string) bool { return name == "module" || slices.Contains(modeKeywords, name) }

// places is a set of places in an address, each named for what comes next.
type places uint8

const (
	atStep places = 1 << iota // "module", a mode or a type
	atModuleName
	atType
	atName
	atEnd
)

// canMatch reports whether some address has the form of a pattern. In doubt it says yes.
func canMatch(segments []segment) bool {
	at := atStep
	for _, s := range segments {
		next := s.placesAfter(at)
		if s.optional {
			next |= at
		}
		at = next
	}
	return at != 0
}

func (s segment) placesAfter(at places) (next places) {
	prefix, _, hasWildcard := strings.Cut(s.name, "*")
	mayBe := func(word string) bool { return s.name == word || hasWildcard && strings.HasPrefix(word, prefix) }
	move := func(from, to places, possible bool) {
		if at&from != 0 && possible {
			next |= to
		}
	}
	move(atStep, atModuleName, mayBe("module"))
	move(atStep, atType, slices.ContainsFunc(modeKeywords, mayBe))
	move(atStep, atName, !isKeyword(s.name))
	move(atModuleName, atStep, true)
	move(atType, atName, true)
	move(atName, atEnd, true)
	// A wildcard may run on over dots.
	switch {
	case !hasWildcard:
	case next&(atStep|atModuleName) != 0:
		next = atStep | atModuleName | atType | atName | atEnd
	case next&(atType|atName) != 0:
		next |= atName | atEnd
	}
	if s.key != "" { // only the name of a module or a resource has one
		next &= atStep | atEnd
	}
	return next
}
