package target

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfclosure/tfclosure/internal/text/quote"
)

const maxAddressBytes = 16 << 10

// parseError says why some text is not an address.
type parseError struct {
	text   string
	line   int    // the line in a list, or 0
	reason string // for people; its wording may change
	// suggestion is the address that was probably meant, or the root if none.
	suggestion Address
}

func (e *parseError) Error() string {
	message := fmt.Sprintf("invalid address %.200q: %s", e.text, e.reason)
	switch {
	case e.line > 0 && e.suggestion.IsRoot():
		return fmt.Sprintf("line %d: %s", e.line, message)
	case e.line > 0:
		return fmt.Sprintf("line %d: %s; write %s", e.line, message, e.suggestion)
	case e.suggestion.IsRoot():
		return message
	}
	return fmt.Sprintf("%s; a shell removes quotes, so write %s (in cmd.exe, %s)",
		message, quote.Shell(e.suggestion.text), strconv.Quote(e.suggestion.text))
}

// Is matches diag.InvalidAddress, which this package cannot import.
func (e *parseError) Is(target error) bool {
	return target != nil && target.Error() == "invalid-address"
}

// Parse reads an address and normalises it. Besides what the engines accept,
// module.x.* means module.x, and the key [*] means every instance.
// The error matches diag.InvalidAddress.
func Parse(text string) (Address, error) {
	if len(text) > maxAddressBytes {
		return Address{}, &parseError{text: text[:200], reason: "it is longer than 16 KiB"}
	}
	s := scanner{rest: strings.TrimSpace(text)}
	var buffer [128]byte
	canonical := s.address(buffer[:0])
	switch {
	case s.problem != "":
		return Address{}, &parseError{text: text, reason: s.problem}
	case s.unquoted:
		return Address{}, &parseError{text: text, reason: "a string key needs double quotes", suggestion: Address{string(canonical)}}
	case string(canonical) == text:
		return Address{text}, nil
	}
	return Address{string(canonical)}, nil
}

// MustParse is [Parse] for text that is known to be valid. It panics otherwise.
func MustParse(text string) Address {
	address, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return address
}

// nextStep splits canonical text, and so checks nothing.
func nextStep(text string) (Step, string) {
	var step Step
	word, rest, _ := strings.Cut(text, ".")
	if step.Kind = stepKind(word); step.Kind == Resource {
		step.Type = word
	} else if step.Kind != Module {
		step.Type, rest, _ = strings.Cut(rest, ".")
	}
	end := 0
	for end < len(rest) && rest[end] != '.' && rest[end] != '[' {
		end++
	}
	step.Name = rest[:end]
	step.Key, rest = nextKey(rest[end:])
	return step, strings.TrimPrefix(rest, ".")
}

// nextKey reads the key, if any, that canonical text starts with.
func nextKey(text string) (Key, string) {
	inner, hasKey := strings.CutPrefix(text, "[")
	if !hasKey {
		return Key{}, text
	}
	if s := (scanner{rest: inner}); s.accept(`"`) {
		name := s.quoted()
		return StringKey(name), strings.TrimPrefix(s.rest, "]")
	}
	digits, rest, _ := strings.Cut(inner, "]")
	index, _ := strconv.Atoi(digits)
	return IntKey(index), rest
}

func stepKind(word string) Kind {
	switch word {
	case "module":
		return Module
	case "data":
		return Data
	case "ephemeral":
		return Ephemeral
	case "action":
		return Action
	}
	return Resource
}

type scanner struct {
	rest     string
	problem  string
	unquoted bool
}

func (s *scanner) fail(problem string) {
	if s.problem == "" {
		s.problem = problem
	}
	s.rest = ""
}

func (s *scanner) accept(prefix string) (ok bool) {
	s.rest, ok = strings.CutPrefix(s.rest, prefix)
	return ok
}

func (s *scanner) address(text []byte) []byte {
	if s.rest == "" {
		s.fail("it is empty")
	}
	for s.problem == "" {
		step := s.step()
		text = step.appendTo(text)
		switch {
		case s.rest == "", step.Kind == Module && s.rest == ".*":
			return text
		case step.Kind != Module:
			s.fail("nothing may follow the resource; attributes cannot be selected, and each address stands alone")
		case !s.accept("."):
			s.fail("a dot must follow the module")
		}
	}
	return text
}

func (s *scanner) step() Step {
	word := s.name()
	step := Step{Kind: stepKind(word)}
	switch {
	case step.Kind == Module:
	case step.Kind != Resource:
		step.Type = s.dotName()
	case word == "resource":
		if step.Type = s.dotName(); step.Type == word || stepKind(step.Type) != Resource {
			s.fail(step.Type + " is not a resource type")
		}
	default:
		step.Type = word
	}
	step.Name = s.dotName()
	step.Key = s.key()
	return step
}

func (s *scanner) dotName() string {
	if !s.accept(".") {
		s.fail("expected TYPE.NAME, data.TYPE.NAME or module.NAME")
	}
	return s.name()
}

func (s *scanner) name() string {
	end := 0
	for end < len(s.rest) {
		c := s.rest[end]
		if c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' || end > 0 && (c == '-' || isDigit(c)) {
			end++
			continue
		}
		r, size := utf8.DecodeRuneInString(s.rest[end:])
		if r < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.Nl, unicode.M, unicode.Nd, unicode.Pc) {
			break
		}
		end += size
	}
	name := s.rest[:end]
	if s.rest = s.rest[end:]; name == "" {
		s.fail("expected a name, which starts with a letter or an underscore")
	}
	return name
}

func (s *scanner) key() Key {
	if !s.accept("[") {
		return Key{}
	}
	if s.rest = strings.TrimLeft(s.rest, " \t"); s.accept(`"`) {
		name := s.quoted()
		if s.rest = strings.TrimLeft(s.rest, " \t"); !s.accept("]") {
			s.fail("a closing bracket must follow the key")
		}
		return StringKey(name)
	}
	inner, rest, closed := strings.Cut(s.rest, "]")
	inner, s.rest = strings.TrimSpace(inner), rest
	if !closed || inner == "" {
		s.fail("brackets must hold a number or a quoted string")
		return Key{}
	}
	if inner == "*" {
		return Key{}
	}
	if strings.Trim(inner, "-0123456789") == "" {
		if index, err := strconv.ParseUint(inner, 10, 31); err == nil {
			return IntKey(int(index))
		}
	}
	s.unquoted = true
	return StringKey(strings.Trim(strings.ToValidUTF8(inner, "?"), `'“”‘’\"`))
}

func (s *scanner) quoted() string {
	if end := strings.IndexAny(s.rest, `"\$%`); end >= 0 && s.rest[end] == '"' && utf8.ValidString(s.rest[:end]) {
		name := s.rest[:end]
		s.rest = s.rest[end+1:]
		return name
	}
	var name strings.Builder
	for !s.accept(`"`) {
		r, size := utf8.DecodeRuneInString(s.rest)
		switch {
		case s.rest == "":
			s.fail("the key's closing quote is missing")
			return ""
		case r == utf8.RuneError && size == 1:
			s.fail("the key is not valid UTF-8")
		case s.accept("$${"), s.accept("%%{"):
			name.WriteRune(r)
			name.WriteByte('{')
		case r == '\\':
			name.WriteRune(s.escape())
		default:
			// Old engines print ${ unescaped, so it is read as plain text.
			name.WriteRune(r)
			s.rest = s.rest[size:]
		}
	}
	return name.String()
}

func (s *scanner) escape() rune {
	r, _, rest, err := strconv.UnquoteChar(s.rest, '"')
	if err != nil || !strings.ContainsRune(`nrt"\uU`, rune(s.rest[1])) {
		s.fail(`the key has an unknown escape; write a backslash as \\`)
		return 0
	}
	s.rest = rest
	return r
}
