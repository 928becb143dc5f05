package scrub

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// field is a string or a number in a document.
type field struct {
	name  string // the nearest key above it
	after string // what comes before it in any encoding: its key, or the previous element of its list
	value string
}

// fieldsOf takes apart a document in JSON or YAML, assignments of the form name = value, and URLs.
func fieldsOf(text string) []field {
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		in := jsonscan.New([]byte(text))
		fields := appendJSON(nil, in, field{})
		in.End()
		if in.Err() == nil {
			return fields
		}
	}
	var fields []field
	if strings.Contains(text, ": ") || strings.Contains(text, ":\n") || strings.HasPrefix(text, "- ") {
		fields = appendYAMLStream(fields, text)
	}
	if strings.Contains(text, "=") {
		fields = appendAssignments(fields, text)
	}
	if strings.Contains(text, "://") {
		fields = appendURLPasswords(fields, text)
	}
	return fields
}

func appendJSON(fields []field, in *jsonscan.Scanner, at field) []field {
	switch in.Peek() {
	case '{':
		for key := range in.Object() {
			fields = appendJSON(fields, in, field{name: string(key), after: string(key)})
		}
		return fields
	case '[':
		for range in.Array() {
			fields = appendJSON(fields, in, at)
			at.after = lastValue(fields)
		}
		return fields
	case '"':
		at.value = in.Text()
	default:
		at.value = string(in.Skip())
	}
	return append(fields, at)
}

func lastValue(fields []field) string {
	if len(fields) == 0 {
		return ""
	}
	return fields[len(fields)-1].value
}

func appendYAMLStream(fields []field, text string) []field {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node // unlike a value, a node leaves aliases unexpanded
		if decoder.Decode(&document) != nil {
			return fields
		}
		fields = appendYAML(fields, &document, field{})
	}
}

func appendYAML(fields []field, node *yaml.Node, at field) []field {
	switch node.Kind {
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			key := node.Content[i].Value
			fields = appendYAML(fields, node.Content[i+1], field{name: key, after: key})
		}
	case yaml.DocumentNode, yaml.SequenceNode:
		for _, element := range node.Content {
			fields = appendYAML(fields, element, at)
			at.after = lastValue(fields)
		}
	case yaml.ScalarNode:
		at.value = node.Value
		fields = append(fields, at)
	}
	return fields
}

// assignment matches a setting of a shell, INI, TOML or HCL file, a connection string or a URL's query.
var assignment = regexp.MustCompile(`([\w.-]+)"?[ \t]*=[ \t]*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s;&=][^\s;&]*)`)

func appendAssignments(fields []field, text string) []field {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		value, err := strconv.Unquote(match[2])
		if err != nil {
			value = strings.Trim(match[2], `"'`)
		}
		fields = append(fields, field{name: match[1], after: match[1], value: value})
	}
	return fields
}

var urlPassword = regexp.MustCompile(`://[^\s:/@]*:([^\s/]+)@`)

func appendURLPasswords(fields []field, text string) []field {
	for _, match := range urlPassword.FindAllStringSubmatch(text, -1) {
		password, err := url.PathUnescape(match[1])
		if err != nil {
			password = match[1]
		}
		fields = append(fields, field{name: "password", value: password})
	}
	return fields
}
