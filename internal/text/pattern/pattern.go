// Package pattern handles strings of which only parts are known, such as the key of a
// state that depends on a variable. A pattern is a plain string with wildcards in it,
// so it can pass through code that knows nothing of them.
package pattern

import (
	"path"
	"regexp"
	"strings"
)

// The wildcards are private-use characters, which no real name has.
const (
	Any     = "\ue000" // any text, or none
	Segment = "\ue001" // any text without a slash
)

const (
	anyRune     = '\ue000'
	segmentRune = '\ue001'
)

// IsLiteral reports whether p has no wildcard.
func IsLiteral(p string) bool { return !strings.ContainsAny(p, Any+Segment) }

// Show returns p for people, with * for a wildcard.
func Show(p string) string { return strings.NewReplacer(Any, "*", Segment, "*").Replace(p) }

// Prefix returns the text before the first wildcard.
func Prefix(p string) string {
	if i := strings.IndexAny(p, Any+Segment); i >= 0 {
		return p[:i]
	}
	return p
}

func suffix(p string) string {
	if i := strings.LastIndexAny(p, Any+Segment); i >= 0 {
		return p[i+len(Any):]
	}
	return p
}

var upFromUnknown = regexp.MustCompile(`^.*` + Any + `.*/\.\.(/|$)`)

// Join is path.Join for a pattern. A path that starts with a
// wildcard, or goes up after one, may be in any directory.
func Join(dir, p string) string {
	p = upFromUnknown.ReplaceAllString(p, Any+"$1")
	if strings.HasPrefix(p, Any) {
		return path.Clean(p)
	}
	return path.Join(dir, p)
}

var (
	globChoice   = regexp.MustCompile(`\{([^{}]*)\}`)
	globWildcard = regexp.MustCompile(`[*?]|\[[^\]]*\]|\\.`)
)

// Glob returns patterns for all that the globs can match.
func Glob(globs ...string) (patterns []string) {
	const maxChoices = 4
	for _, glob := range globs {
		if strings.Count(glob, "{") > maxChoices {
			glob = glob[:strings.Index(glob, "{")] + Any
		}
		at := globChoice.FindStringSubmatchIndex(glob)
		if at == nil {
			patterns = append(patterns, globWildcard.ReplaceAllString(strings.ReplaceAll(glob, "**", Any), Segment))
			continue
		}
		for choice := range strings.SplitSeq(glob[at[2]:at[3]], ",") {
			patterns = append(patterns, Glob(glob[:at[0]]+choice+glob[at[1]:])...)
		}
	}
	return patterns
}

// Overlap reports whether some text matches both patterns. Where
// [Any] is a whole element of a path, it may stand for no element too.
func Overlap(a, b string) bool {
	prefixA, prefixB := Prefix(a), Prefix(b)
	if prefixA == a && prefixB == b {
		return a == b
	}
	if !strings.HasPrefix(prefixA, prefixB) && !strings.HasPrefix(prefixB, prefixA) {
		return false
	}
	a, b = "/"+a, "/"+b // so that the first element is like the others
	if suffixA, suffixB := suffix(a), suffix(b); !strings.HasSuffix(suffixA, suffixB) && !strings.HasSuffix(suffixB, suffixA) {
		return false
	}
	return search([]rune(a), []rune(b))
}

// search walks both patterns at once, and reports whether it can reach both ends.
func search(a, b []rune) bool {
	type place struct{ i, j int }
	seen := make([]bool, (len(a)+1)*(len(b)+1))
	pending := []place{{}}
	reach := func(possible bool, i, j int) {
		if index := i*(len(b)+1) + j; possible && !seen[index] {
			seen[index] = true
			pending = append(pending, place{i, j})
		}
	}
	for len(pending) > 0 {
		i, j := pending[len(pending)-1].i, pending[len(pending)-1].j
		pending = pending[:len(pending)-1]
		x, y := runeAt(a, i), runeAt(b, j)
		if x == end && y == end {
			return true
		}
		reach(x == y, i+1, j+1)
		reach(isWildcard(x) || absorbs(y, x), i+1, j)
		reach(isWildcard(y) || absorbs(x, y), i, j+1)
		reach(isUnknownElement(a, i), i+2, j)
		reach(isUnknownElement(b, j), i, j+2)
	}
	return false
}

const end rune = -1

func runeAt(p []rune, i int) rune {
	if i >= len(p) {
		return end
	}
	return p[i]
}

func isWildcard(r rune) bool { return r == anyRune || r == segmentRune }

func absorbs(wildcard, r rune) bool {
	return r != end && (wildcard == anyRune || wildcard == segmentRune && r != '/')
}

func isUnknownElement(p []rune, i int) bool {
	return runeAt(p, i) == '/' && runeAt(p, i+1) == anyRune && runeAt(p, i+2) == '/'
}
