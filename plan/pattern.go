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
//	module.prod.*.aws_vpc.*      the same in that module and any below it
//	aws_s3_bucket.b["prod-*"]    instances by key
//	aws_s3_bucket.b.*            every instance, as without the .*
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

// ParsePattern reads a pattern. One that no address can match is refused.
// The error matches [diag.InvalidPattern].
func ParsePattern(text string) (Pattern, error) {
	invalid := func(reason string) (Pattern, error) {
		return Pattern{}, diag.Errorf(diag.InvalidPattern, "invalid address pattern %.200q: %s", text, reason).
			WithFix(`write an address, with * for any part, as in module.prod, *.aws_db_instance.* or a.b["prod-*"]`)
	}
	canonical := strings.TrimSpace(text)
	if len(canonical) > maxPattern {
		return invalid("it is longer than 1 KiB")
	}
	// Without a wildcard in a name, the pattern can be held to the rules of an address.
	address, err := target.Parse(canonical)
	if err == nil {
		canonical = address.String()
	} else if !strings.Contains(patternKey.ReplaceAllString(canonical, ""), "*") {
		return invalid("it is not an address")
	}
	segments, err := splitPattern(canonical)
	if err != nil {
		return invalid(err.Error())
	}
	segments = markOptional(segments)
	if !canMatch(segments) {
		return invalid("no address has this form; an address ends with a resource's type, name and key")
	}
	re, err := regexp.Compile(expressionOf(segments))
	if err != nil {
		return invalid("it is too complex")
	}
	return Pattern{canonical, re}, nil
}

// expressionOf returns the regular expression for a pattern, whose last segment is not optional.
func expressionOf(segments []segment) string {
	expr := "^"
	for i, s := range segments {
		part := s.expression() + optionalKey
		if i < len(segments)-1 {
			part += `\.`
		}
		if s.optional {
			part = "(?:" + part + ")?"
		}
		expr += part
	}
	return expr + `(?:\..*)?$`
}

var stars = regexp.MustCompile(`\*+`)

func (s segment) expression() string {
	name := stars.ReplaceAllLiteralString(s.name, `(?:[^\[]|`+anyKey+`)*`) // a name holds nothing else that is special
	key := s.key
	if address, err := target.Parse("a.b" + key); err == nil {
		key = address.Last().Key.String()
	}
	return name + strings.ReplaceAll(regexp.QuoteMeta(key), `\*`, keyCharacters)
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

// String returns text that parses back to the pattern.
func (p Pattern) String() string { return p.text }
