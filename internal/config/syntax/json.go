package syntax

import (
	"bytes"
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// JSONValue keeps order, repeated keys and positions.
type JSONValue struct {
	Kind     byte   // the first character
	Key      string // within an object
	Text     string // a string's content, or another scalar's source
	Children []JSONValue
	At       hcl.Range
}

// ParseJSON parses a file in JSON syntax.
func ParseJSON(f *File) (JSONValue, error) {
	if err := checkJSONSize(f); err != nil {
		return JSONValue{}, err
	}
	s := jsonscan.New(f.Src)
	pos, lineStart := hcl.InitialPos, 0
	here := func() hcl.Pos {
		passed := f.Src[pos.Byte:max(s.Offset(), pos.Byte)]
		if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
			pos.Line, lineStart = pos.Line+bytes.Count(passed, []byte("\n")), pos.Byte+last+1
		}
		pos.Byte += len(passed)
		pos.Column = pos.Byte - lineStart + 1
		return pos
	}
	var read func(key string) JSONValue
	read = func(key string) JSONValue {
		v := JSONValue{Kind: s.Peek(), Key: key}
		v.At = hcl.Range{Filename: f.Name, Start: here()}
		switch v.Kind {
		case '{':
			for key := range s.Object() {
				v.Children = append(v.Children, read(string(key)))
			}
		case '[':
			for range s.Array() {
				v.Children = append(v.Children, read(""))
			}
		case '"':
			v.Text = s.Text()
		default:
			v.Text = string(s.Skip())
		}
		v.At.End = here()
		return v
	}
	if c := s.Peek(); c != '{' && c != '[' {
		s.Fail("an object")
	}
	root := read("")
	s.End()
	if bad, ok := errors.AsType[*jsonscan.SyntaxError](s.Err()); ok {
		code := diag.InvalidConfig
		if bad.TooDeep {
			code = diag.InputTooLarge
		}
		return root, diag.Errorf(code, "the file is not valid JSON: %w", bad).At(diag.Range{File: f.Name, Line: bad.Line})
	}
	return root, nil
}

// Each value takes hundreds of bytes once it is a syntax tree.
const (
	maxListValues = 1_000_000 // in one array, at any depth
	maxFileValues = 3_000_000
)

// checkJSONSize counts values without keeping them. It leaves syntax errors to the parser.
func checkJSONSize(f *File) error {
	if len(f.Src) < maxListValues {
		return nil
	}
	in := jsonscan.New(f.Src)
	longestList := 0
	var count func() int
	count = func() int {
		values := 1
		switch in.Peek() {
		case '{':
			for range in.Object() {
				values += count()
			}
		case '[':
			for range in.Array() {
				values += count()
			}
			longestList = max(longestList, values-1)
		default:
			in.Skip()
		}
		return values
	}
	if values := count(); values > maxFileValues || longestList > maxListValues {
		return diag.Errorf(diag.InputTooLarge, "the file has more than %d values, or more than %d in one list", maxFileValues, maxListValues).
			At(diag.Range{File: f.Name}).WithFix("keep the data in a file of its own, and read that with a function")
	}
	return nil
}

// members returns the properties of an object, or of an array of objects.
func (v JSONValue) members() []JSONValue {
	if v.Kind == '{' {
		return v.Children
	}
	var all []JSONValue
	for _, element := range v.Children {
		all = append(all, element.members()...)
	}
	return all
}

// bodies calls visit for each block that v holds behind that many labels.
func (v JSONValue) bodies(count int, labels []string, visit func(labels []string, body JSONValue)) {
	switch {
	case count > 0:
		for _, member := range v.members() {
			if member.Key != JSONComment {
				member.bodies(count-1, append(slices.Clip(labels), member.Key), visit)
			}
		}
	case v.Kind == '{':
		visit(labels, v)
	default:
		for _, element := range v.Children {
			element.bodies(0, labels, visit)
		}
	}
}

// JSONComment is the key of a comment in a block. In an object value it is an ordinary key.
const JSONComment = "//"

// TopLevel visits the top-level blocks of a file's root value.
func (v JSONValue) TopLevel(visit func(typ string, labels []string, body JSONValue)) {
	for _, member := range v.members() {
		if member.Key != JSONComment {
			member.bodies(blockTypes[member.Key].Labels, nil, func(labels []string, body JSONValue) { visit(member.Key, labels, body) })
		}
	}
}
