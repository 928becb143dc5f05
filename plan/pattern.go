package plan

import (
	"regexp"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// Pattern matches addresses. It is an address, and selects what -target would,
// in which * stands for any run of characters:
//
//	module.prod                  everything in every instance of the module
//	aws_db_instance.*            every such resource in the root module
//	*.aws_db_instance.*          the same in any module, the root included
//	aws_s3_bucket.b["prod-*"]    instances by key
//
// Only a * between brackets looks inside a key. The zero Pattern matches nothing.
type Pattern struct {
	text string
	re   *regexp.Regexp
}

const (
	keyCharacters = `(?:[^"\\]|\\.)*`
	anyKey        = `\[(?:\d+|"` + keyCharacters + `")\]`
	optionalKey   = `(?:` + anyKey + `)?`
	maxPattern    = 1024
)

var patternKey = regexp.MustCompile(`\[\*\]|` + anyKey)

var patternToken = regexp.MustCompile(`^(?:\[\*\]|` + anyKey + `|\*+|\.|[\pL\pM\pN_-]+)`)

// ParsePattern reads a pattern. The error matches [diag.InvalidPattern].
func ParsePattern(text string) (Pattern, error) {
	invalid := func(reason string) (Pattern, error) {
		return Pattern{}, diag.Errorf(diag.InvalidPattern, "invalid address pattern %.200q: %s", text, reason).
			WithFix(`write an address, with * for any part, as in module.prod, *.aws_db_instance.* or a.b["prod-*"]`)
	}
	rest := strings.TrimSpace(text)
	if len(rest) > maxPattern {
		return invalid("it is longer than 1 KiB")
	}
	// Without a wildcard in a name, the pattern can be held to the rules of an address.
	if address, err := target.Parse(rest); err == nil {
		rest = address.String()
	} else if !strings.Contains(patternKey.ReplaceAllString(rest, ""), "*") {
		return invalid("it is not an address")
	}
	canonical, expr := rest, "^"
	if after, ok := strings.CutPrefix(rest, "*."); ok {
		rest, expr = after, expr+`(?:(?:[^\[]|`+anyKey+`)*\.)?`
	}
	for previous := "."; ; {
		token := patternToken.FindString(rest)
		switch {
		case rest == "" && previous != ".":
			re, err := regexp.Compile(expr + optionalKey + `(?:\..*)?$`)
			if err != nil {
				return invalid("it is too complex")
			}
			return Pattern{canonical, re}, nil
		case token == "" && strings.HasPrefix(rest, "["):
			return invalid("brackets must hold a number, * or a quoted string")
		case token == "", previous == "." && (token == "." || token[0] == '['), previous[0] == '[' && token != ".":
			return invalid("expected names joined by dots")
		}
		expr, previous, rest = expr+translate(token), token, rest[len(token):]
	}
}

func translate(token string) string {
	switch {
	case token == ".":
		return optionalKey + `\.`
	case token == "[*]":
		return ""
	case token[0] == '*':
		return `(?:[^\[]|` + anyKey + `)*`
	case token[0] == '[':
		if address, err := target.Parse("a.b" + token); err == nil {
			token = address.Last().Key.String()
		}
	}
	return strings.ReplaceAll(regexp.QuoteMeta(token), `\*`, keyCharacters)
}

// MustParsePattern is [ParsePattern] for text that is known to be valid. It panics otherwise.
func MustParsePattern(text string) Pattern {
	pattern, err := ParsePattern(text)
	if err != nil {
		panic(err)
	}
	return pattern
}

// Matches reports whether the pattern selects address.
func (p Pattern) Matches(address target.Address) bool {
	return p.re != nil && p.re.MatchString(address.String())
}

// IsZero reports whether p is the zero Pattern.
func (p Pattern) IsZero() bool { return p.re == nil }

// String returns text that parses back to the pattern.
func (p Pattern) String() string { return p.text }
