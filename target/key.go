package target

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

type keyType uint8

const (
	noKey keyType = iota
	intKey
	stringKey
)

// Key names one instance of a resource or module. The zero Key is no key.
type Key struct {
	typ   keyType
	index int
	name  string
}

// IntKey returns the key of an instance made by count.
func IntKey(index int) Key { return Key{typ: intKey, index: index} }

// StringKey returns the key of an instance made by for_each, in the Unicode
// form (NFC) that the engines use.
func StringKey(name string) Key { return Key{typ: stringKey, name: norm.NFC.String(name)} }

// IsZero reports whether there is no key.
func (k Key) IsZero() bool { return k.typ == noKey }

// AsInt returns the index of a count key.
func (k Key) AsInt() (int, bool) { return k.index, k.typ == intKey }

// AsString returns the name of a for_each key.
func (k Key) AsString() (string, bool) { return k.name, k.typ == stringKey }

// String returns the key as it is written in an address: [0], ["a"] or nothing.
func (k Key) String() string {
	switch k.typ {
	case intKey:
		return "[" + strconv.Itoa(k.index) + "]"
	case stringKey:
		return `["` + escapeKey(k.name) + `"]`
	default:
		return ""
	}
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.typ, other.typ), cmp.Compare(k.index, other.index), compareNames(k.name, other.name))
}

var keyEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`, '"': `\"`, '\\': `\\`}

func escapeKey(name string) string {
	mayNeedEscape := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '{' }
	if !strings.ContainsFunc(name, mayNeedEscape) {
		return name
	}
	var b strings.Builder
	for i, r := range name {
		switch {
		case keyEscapes[r] != "":
			b.WriteString(keyEscapes[r])
		case (r == '$' || r == '%') && strings.HasPrefix(name[i+1:], "{"):
			b.WriteRune(r)
			b.WriteRune(r)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return b.String()
}

// compareNames orders runs of digits by value, so that s2 comes before s10.
func compareNames(a, b string) int {
	if a == b {
		return 0
	}
	x, y := a, b
	for x != "" && y != "" {
		if !isDigit(x[0]) || !isDigit(y[0]) {
			if x[0] != y[0] {
				return cmp.Compare(x[0], y[0])
			}
			x, y = x[1:], y[1:]
			continue
		}
		var m, n string
		m, x = cutNumber(x)
		n, y = cutNumber(y)
		if c := cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n)); c != 0 {
			return c
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
}

func cutNumber(s string) (digits, rest string) {
	end := 0
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return strings.TrimLeft(s[:end], "0"), s[end:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
