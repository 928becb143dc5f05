package state

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// members is a JSON object whose values stay text.
type members []member

type member struct {
	name  string
	value []byte
}

func readMembers(in *jsonscan.Scanner) members {
	var all members
	for key := range in.Object() {
		all = append(all, member{string(key), in.Skip()})
	}
	return all
}

// parseMembers and parseElements give nothing for a value of another shape, or for none.
func parseMembers(text []byte) members { return readMembers(jsonscan.New(text)) }

func parseElements(text []byte) [][]byte {
	var elements [][]byte
	in := jsonscan.New(text)
	for range in.Array() {
		elements = append(elements, in.Skip())
	}
	return elements
}

func (ms members) get(name string) []byte {
	for _, m := range ms {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// with returns a copy in which name has the value, or for nil is absent.
func (ms members) with(name string, value []byte) members {
	ms = slices.Clone(ms)
	switch i := slices.IndexFunc(ms, func(m member) bool { return m.name == name }); {
	case i >= 0 && value == nil:
		return slices.Delete(ms, i, i+1)
	case i >= 0:
		ms[i].value = value
	case value != nil:
		return append(ms, member{name, value})
	}
	return ms
}

// encode lays the object out as the engines do at that depth.
func (ms members) encode(depth int) []byte {
	items := make([][]byte, len(ms))
	for i, m := range ms {
		items[i] = slices.Concat(quoted(m.name), []byte(": "), m.value)
	}
	return enclose("{", items, "}", depth)
}

func enclose(opener string, items [][]byte, closer string, depth int) []byte {
	if len(items) == 0 {
		return []byte(opener + closer)
	}
	indent := "\n" + strings.Repeat("  ", depth)
	return slices.Concat([]byte(opener+indent+"  "), bytes.Join(items, []byte(","+indent+"  ")), []byte(indent+closer))
}

func quoted(text string) []byte {
	encoded, _ := json.Marshal(text) // a string always encodes
	return encoded
}

// canonical returns one spelling for all that an engine reads as the same field.
func (ms members) canonical(name string) string {
	value := ms.get(name)
	if name == "sensitive_attributes" || name == "dependencies" { // these are sets
		var elements []string
		for _, element := range parseElements(value) {
			elements = append(elements, canonical(element))
		}
		slices.Sort(elements)
		return strings.Join(elements, ",")
	}
	switch text := canonical(value); text {
	case "null", "false", "0", `""`, "[]", "{}":
		return ""
	default:
		return text
	}
}

func canonical(value []byte) string { return string(appendCanonical(nil, jsonscan.New(value))) }

func appendCanonical(text []byte, in *jsonscan.Scanner) []byte {
	switch in.Peek() {
	case '{':
		var entries [][]byte
		for key := range in.Object() {
			entries = append(entries, appendCanonical(append(strconv.AppendQuote(nil, string(key)), ':'), in))
		}
		slices.SortFunc(entries, bytes.Compare)
		return append(append(append(text, '{'), bytes.Join(entries, []byte(","))...), '}')
	case '[':
		text = append(text, '[')
		for range in.Array() {
			text = append(appendCanonical(text, in), ',')
		}
		return append(text, ']')
	case '"':
		return strconv.AppendQuote(text, in.Text())
	}
	return append(text, in.Skip()...)
}

// WriteTo writes the state file, with its secrets. A state that was read is
// written as it was, in UTF-8. A nil state writes nothing, which the engines
// read as an empty state.
func (s *State) WriteTo(w io.Writer) (int64, error) {
	if s = s.orEmpty(); s.fields == nil || s.text != nil {
		n, err := w.Write(s.text)
		return int64(n), err
	}
	const placeholder = "\x00" // JSON has no raw NUL
	head, tail, _ := bytes.Cut(s.fields.with("outputs", s.outputs.encode(1)).with("resources", []byte(placeholder)).encode(0), []byte(placeholder))
	out := bufio.NewWriterSize(w, 256<<10)
	var written int64
	write := func(text []byte) {
		n, _ := out.Write(text) // Flush reports the first error
		written += int64(n)
	}
	write(append(slices.Clip(head), '['))
	separator := []byte(",\n    ")
	for i, r := range s.resources {
		write(separator[max(1-i, 0):])
		write(r.text)
	}
	if len(s.resources) > 0 {
		write([]byte("\n  "))
	}
	write(slices.Concat([]byte("]"), tail, []byte("\n")))
	err := out.Flush()
	return written - int64(out.Buffered()), err
}

// String describes the state, and never holds a value.
func (s *State) String() string {
	return "state " + strconv.Quote(s.Lineage()) + " at serial " + strconv.FormatUint(s.Serial(), 10)
}

// GoString is String, so that %#v prints no value either.
func (s *State) GoString() string { return s.String() }
