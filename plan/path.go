package plan

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
)

// Path is a place inside a value, written as in HCL: ingress[0].port or
// tags["a.b"]. It is comparable, and the zero Path is the whole value.
// In [Path.Contains], * and [*] stand for any one step.
type Path struct{ text string }

type stepKind uint8

const (
	nameStep stepKind = iota
	indexStep
	anyStep
)

type pathStep struct {
	kind  stepKind
	name  string
	index int
}

// Attr returns p followed by an attribute's name or a map's key.
func (p Path) Attr(name string) Path {
	switch {
	case name == "" || plainLength(name) < len(name):
		return Path{p.text + "[" + strconv.Quote(name) + "]"}
	case p.text == "":
		return Path{name}
	}
	return Path{p.text + "." + name}
}

// element returns p followed by a position in a list or set.
func (p Path) element(i int) Path { return Path{p.text + "[" + strconv.Itoa(i) + "]"} }

func plainLength(text string) int {
	for i := range len(text) {
		c := text[i]
		if c != '_' && c|0x20-'a' >= 26 && (i == 0 || c != '-' && c-'0' >= 10) {
			return i
		}
	}
	return len(text)
}

var bracketStep = regexp.MustCompile(`^\[(-?\d+|\*|"(?:[^"\\]|\\.)*")\]`)

func cutStep(text string) (step pathStep, rest string, ok bool) {
	if strings.HasPrefix(text, "[") {
		match := bracketStep.FindStringSubmatch(text)
		if match == nil {
			return step, "", false
		}
		var err error
		switch inner := match[1]; inner[0] {
		case '*':
			step.kind = anyStep
		case '"':
			step.name, err = strconv.Unquote(inner)
		default:
			step.kind = indexStep
			step.index, err = strconv.Atoi(inner)
		}
		return step, text[len(match[0]):], err == nil
	}
	text = strings.TrimPrefix(text, ".")
	if rest, ok := strings.CutPrefix(text, "*"); ok {
		return pathStep{kind: anyStep}, rest, true
	}
	n := plainLength(text)
	return pathStep{name: text[:n]}, text[n:], n > 0
}

// ParsePath reads a path. The error matches [diag.InvalidPattern].
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := strings.TrimSpace(text); rest != ""; {
		step, after, ok := cutStep(rest)
		if !ok || len(text) > 16<<10 || after != "" && after[0] != '.' && after[0] != '[' {
			return Path{}, diag.Errorf(diag.InvalidPattern, "invalid attribute path %.200q", text).
				WithFix(`write it as in tags.Name, tags["a.b"] or ingress[*].port`)
		}
		switch rest = after; step.kind {
		case nameStep:
			path = path.Attr(step.name)
		case indexStep:
			path = path.element(step.index)
		case anyStep:
			path.text += "[*]"
		}
	}
	return path, nil
}

// MustParsePath is [ParsePath] for text that is known to be valid. It panics otherwise.
func MustParsePath(text string) Path {
	path, err := ParsePath(text)
	if err != nil {
		panic(err)
	}
	return path
}

// Contains reports whether other is p, or lies inside it.
func (p Path) Contains(other Path) bool {
	for x, y := p.text, other.text; x != ""; {
		if y == "" {
			return false
		}
		var outer, inner pathStep
		outer, x, _ = cutStep(x)
		inner, y, _ = cutStep(y)
		if outer != inner && outer.kind != anyStep {
			return false
		}
	}
	return true
}

func (p Path) overlaps(other Path) bool { return p.Contains(other) || other.Contains(p) }

// isElement reports whether the last step is a position in a list or set.
func (p Path) isElement() bool {
	return strings.HasSuffix(p.text, "]") && !strings.HasSuffix(p.text, `"]`)
}

// attribute returns the name of the top-level attribute.
func (p Path) attribute() string {
	step, _, _ := cutStep(p.text)
	return step.name
}

// String returns text that parses back to the path.
func (p Path) String() string { return p.text }

// MarshalText returns the path's String.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText parses text.
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePath(string(text))
	return err
}
