package jsonscan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func walk(s *Scanner) {
	switch s.Peek() {
	case '{':
		for range s.Object() {
			walk(s)
		}
	case '[':
		for range s.Array() {
			walk(s)
		}
	case '"':
		s.Bytes()
	default:
		s.Skip()
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e+3, true, null, "x\u00e9\n"], "b": {}}`, `[1,]`, `{"a":1,}`, `01`, `"\x"`, `"\u12g4"`, `{"a" 1}`,
		"\"long enough to pass\ta word\"", `"long enough ] # ! to pass a word é"`, `[`, ``, `nul`, `1.`, "[\r\n\t         1]", `{null:1}`, "1\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) > MaxDepth {
			t.Skip()
		}
		for _, read := range []func(*Scanner){walk, func(s *Scanner) { s.Skip() }} {
			s := New(data)
			read(s)
			s.End()
			assert.Equal(t, json.Valid(data), s.Err() == nil)
		}
	})
}

func TestUnreadValuesAreSkipped(t *testing.T) {
	s := New([]byte(`{"skip": {"n": 1}, "\u006e": 7, "none": null}`))
	var n uint64
	for key := range s.Object() {
		if string(key) == "n" {
			n = s.Uint()
		}
	}
	require.NoError(t, s.Err())
	assert.EqualValues(t, 7, n)
}

func TestTextsAreTheStringsAndNumbersAtAnyDepth(t *testing.T) {
	in := New([]byte(`{"key": ["a\nb", {"n": -1.5}, null, true, []], "last": ""}`))
	assert.Equal(t, []string{"a\nb", "-1.5", ""}, in.Texts())
	assert.NoError(t, in.Err())
}

func TestErrorsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("[", 1e6): "nested more than",
		"{\n\"secret\": ":        "line 2: the document ends",
		`{"secret": secret}`:     "byte 11",
	} {
		s := New([]byte(text))
		s.Skip()
		require.ErrorContains(t, s.Err(), want)
		assert.NotContains(t, s.Err().Error(), "secret")
	}
}
