// Package jsonscan walks a JSON document in place. It checks the syntax of
// everything that it passes, and copies nothing, which is what keeps the cost
// of a 100 MB state or plan close to that of reading the file.
package jsonscan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"math/bits"
	"strconv"
)

// MaxDepth is the deepest nesting of arrays and objects that is accepted.
const MaxDepth = 1000

// SyntaxError is a place where the document is not JSON, or not of the
// expected shape. It never quotes the document.
type SyntaxError struct {
	Offset, Line int
	Want         string
	Truncated    bool // the document ends too early
	TooDeep      bool
}

func (e *SyntaxError) Error() string {
	switch {
	case e.TooDeep:
		return fmt.Sprintf("line %d: nested more than %d levels deep", e.Line, MaxDepth)
	case e.Truncated:
		return fmt.Sprintf("line %d: the document ends where %s should follow", e.Line, e.Want)
	}
	return fmt.Sprintf("line %d (byte %d): expected %s", e.Line, e.Offset, e.Want)
}

// Scanner is a cursor in a document. After the first error every method
// returns a zero value, so callers check Err once at the end.
type Scanner struct {
	data  []byte
	pos   int
	depth int
	err   error
}

// New returns a scanner at the start of data.
func New(data []byte) *Scanner { return &Scanner{data: data} }

// Field returns a scanner at the value of one of an object's own fields, or at a null.
func Field(object []byte, name string) *Scanner {
	in := New(object)
	for key := range in.Object() {
		if string(key) == name {
			return in
		}
	}
	return New([]byte("null"))
}

// Err returns the first error, which is a [*SyntaxError].
func (s *Scanner) Err() error { return s.err }

// Offset returns the position just after what was last read.
func (s *Scanner) Offset() int { return s.pos }

// Seek moves the cursor.
func (s *Scanner) Seek(offset int) {
	if s.err == nil {
		s.pos = offset
	}
}

// Fail records that want was expected at the cursor.
func (s *Scanner) Fail(want string) {
	if s.err == nil {
		at := min(s.pos, len(s.data))
		s.err = &SyntaxError{
			Offset: at, Line: 1 + bytes.Count(s.data[:at], []byte("\n")), Want: want,
			Truncated: at == len(s.data), TooDeep: s.depth > MaxDepth,
		}
	}
	s.pos = len(s.data)
}

// Peek moves to the next token and returns its first byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	if s.pos = skipSpace(s.data, s.pos); s.pos < len(s.data) {
		return s.data[s.pos]
	}
	return 0
}

// End fails unless only white space is left.
func (s *Scanner) End() {
	if s.Peek(); s.pos < len(s.data) {
		s.Fail("the end of the document")
	}
}

// Object yields each key of the object at the cursor, with escapes decoded.
// A value that the loop's body does not read is skipped. Null has no keys.
// After a break the cursor is left inside the object.
func (s *Scanner) Object() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.open('{', '}', "an object"); more; {
			key := s.key()
			at := s.pos
			if s.err != nil || !yield(key) {
				return
			}
			more = s.next(at, '}')
		}
	}
}

// Array yields the index of each element of the array at the cursor, and is
// otherwise like Object.
func (s *Scanner) Array() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.open('[', ']', "an array"); more; i++ {
			s.Peek()
			at := s.pos
			if !yield(i) {
				return
			}
			more = s.next(at, ']')
		}
	}
}

func (s *Scanner) open(opener, closer byte, want string) bool {
	if s.null() {
		return false
	}
	if s.depth++; s.Peek() != opener || s.depth > MaxDepth {
		s.Fail(want)
		return false
	}
	if s.pos++; s.Peek() == closer {
		s.pos++
		s.depth--
		return false
	}
	return true
}

func (s *Scanner) key() []byte {
	if s.Peek() != '"' {
		s.Fail("a quoted key")
		return nil
	}
	key := s.Bytes()
	if s.Peek() != ':' {
		s.Fail("a colon")
		return nil
	}
	s.pos = skipSpace(s.data, s.pos+1)
	return key
}

func (s *Scanner) next(valueAt int, closer byte) bool {
	if s.pos == valueAt {
		s.Skip()
	}
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closer:
		s.pos++
		s.depth--
	default:
		s.Fail("a comma or " + string(closer))
	}
	return false
}

func (s *Scanner) null() bool { return s.Peek() == 'n' && s.Skip() != nil }

// Bytes reads a string. The result shares the document's memory unless the
// string has escapes. Null reads as nil.
func (s *Scanner) Bytes() []byte {
	if s.Peek() != '"' {
		if !s.null() {
			s.Fail("a string")
		}
		return nil
	}
	start := s.pos
	end, escaped, ok := skipString(s.data, start)
	if s.pos = end; !ok {
		s.Fail("the rest of a string")
		return nil
	}
	if !escaped {
		return s.data[start+1 : end-1 : end-1]
	}
	if inner := s.data[start+1 : end-1]; bytes.Count(inner, []byte(`\`)) == bytes.Count(inner, []byte(`\"`)) {
		return bytes.ReplaceAll(inner, []byte(`\"`), []byte(`"`)) // as in every keyed address
	}
	var text string
	if json.Unmarshal(s.data[start:end], &text) != nil {
		s.Fail("a string")
	}
	return []byte(text)
}

// Text reads a string. Null reads as empty.
func (s *Scanner) Text() string { return string(s.Bytes()) }

// Texts reads any value, and returns the strings and numbers in it, without the keys.
func (s *Scanner) Texts() (texts []string) {
	switch s.Peek() {
	case '{':
		for range s.Object() {
			texts = append(texts, s.Texts()...)
		}
	case '[':
		for range s.Array() {
			texts = append(texts, s.Texts()...)
		}
	case '"':
		return []string{s.Text()}
	case 't', 'f', 'n':
		s.Skip()
	default:
		return []string{string(s.Skip())}
	}
	return texts
}

// Bool reads true or false. Null reads as false.
func (s *Scanner) Bool() bool {
	c := s.Peek()
	if c != 't' && c != 'f' && c != 'n' {
		s.Fail("true or false")
	}
	return s.Skip() != nil && c == 't'
}

// Uint reads a whole number that is not negative.
func (s *Scanner) Uint() uint64 {
	s.Peek()
	start := s.pos
	n, err := strconv.ParseUint(string(s.Skip()), 10, 63)
	if err != nil {
		s.pos = start
		s.Fail("a whole number")
		return 0
	}
	return n
}

// Skip passes over one value and returns its text, or nil on an error.
func (s *Scanner) Skip() []byte {
	s.Peek()
	start := s.pos
	end, want := skipValue(s.data, start, s.depth)
	if s.pos = end; want != "" {
		if want == wantShallower {
			s.depth = MaxDepth + 1
		}
		s.Fail(want)
		return nil
	}
	return s.data[start:end:end]
}

const wantShallower = "less nesting"

// skipValue returns where the value at i ends, or where it fails and what was wanted there.
func skipValue(data []byte, i, depth int) (int, string) {
	if i >= len(data) {
		return i, "a value"
	}
	switch c := data[i]; c {
	case '"':
		end, _, ok := skipString(data, i)
		if !ok {
			return end, "the rest of a string"
		}
		return end, ""
	case '{', '[':
		return skipContainer(data, i, depth+1)
	case 't':
		return skipWord(data, i, "true")
	case 'f':
		return skipWord(data, i, "false")
	case 'n':
		return skipWord(data, i, "null")
	}
	return skipNumber(data, i)
}

func skipContainer(data []byte, i, depth int) (int, string) {
	if depth > MaxDepth {
		return i, wantShallower
	}
	closer := data[i] + 2 // in ASCII, ] and } are two past their openers
	if i = skipSpace(data, i+1); i < len(data) && data[i] == closer {
		return i + 1, ""
	}
	for {
		if closer == '}' {
			if i >= len(data) || data[i] != '"' {
				return i, "a quoted key"
			}
			var ok bool
			if i, _, ok = skipString(data, i); !ok {
				return i, "the rest of a string"
			}
			if i = skipSpace(data, i); i >= len(data) || data[i] != ':' {
				return i, "a colon"
			}
			if i++; i < len(data) && data[i] == ' ' {
				i++
			}
			i = skipSpace(data, i)
		}
		var want string
		if i, want = skipValue(data, i, depth); want != "" {
			return i, want
		}
		if i = skipSpace(data, i); i >= len(data) || data[i] != ',' {
			if i < len(data) && data[i] == closer {
				return i + 1, ""
			}
			return i, "a comma or " + string(closer)
		}
		i = skipSpace(data, i+1)
	}
}

func skipWord(data []byte, i int, word string) (int, string) {
	for k := range len(word) {
		if i+k >= len(data) || data[i+k] != word[k] {
			return i + k, "a value"
		}
	}
	return i + len(word), ""
}

func skipNumber(data []byte, i int) (int, string) {
	is := func(a, b byte) bool { return i < len(data) && (data[i] == a || data[i] == b) }
	digits := func() bool {
		start := i
		for i < len(data) && data[i]-'0' < 10 {
			i++
		}
		return i > start
	}
	if is('-', '-') {
		i++
	}
	if is('0', '0') {
		i++
	} else if !digits() {
		return i, "a value"
	}
	if is('.', '.') {
		if i++; !digits() {
			return i, "a digit"
		}
	}
	if is('e', 'E') {
		if i++; is('+', '-') {
			i++
		}
		if !digits() {
			return i, "a digit"
		}
	}
	return i, ""
}

// Eight bytes are tested at a time.
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

func skipSpace(data []byte, i int) int {
	if i < len(data) && data[i] > ' ' {
		return i
	}
	return skipSpaceRun(data, i)
}

func skipSpaceRun(data []byte, i int) int {
	for i < len(data) {
		if c := data[i]; c != '\n' && c != ' ' && c != '\r' && c != '\t' {
			break
		}
		for i++; i+8 <= len(data); i += 8 {
			if other := binary.LittleEndian.Uint64(data[i:]) ^ ' '*ones; other != 0 {
				i += bits.TrailingZeros64(other) >> 3
				break
			}
		}
	}
	return i
}

func skipString(data []byte, i int) (end int, escaped, ok bool) {
	for i++; ; {
		for ; i+8 <= len(data); i += 8 {
			word := binary.LittleEndian.Uint64(data[i:])
			// A byte that is a quote, a backslash or a control character borrows into its high bit.
			if special := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & highs; special != 0 {
				i += bits.TrailingZeros64(special) >> 3
				break
			}
		}
		switch {
		case i >= len(data):
			return len(data), escaped, false
		case data[i] == '"':
			return i + 1, escaped, true
		case data[i] < ' ':
			return i, escaped, false
		case data[i] == '\\':
			if i, ok = skipEscape(data, i+1); !ok {
				return i, true, false
			}
			escaped = true
		default:
			i++
		}
	}
}

func skipEscape(data []byte, i int) (int, bool) {
	if i >= len(data) {
		return i, false
	}
	switch data[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1, true
	case 'u':
		for range 4 {
			if i++; i >= len(data) || data[i]-'0' >= 10 && data[i]|0x20-'a' >= 6 {
				return i, false
			}
		}
		return i + 1, true
	}
	return i, false
}
