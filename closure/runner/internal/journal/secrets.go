package journal

import (
	"encoding/json"
	"strconv"

	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfclosure/tfclosure/internal/config/values"
)

// Secrets returns the texts that the engine's result marks as sensitive. They include what no plan could know.
func (j *Journal) Secrets() []string {
	text, _ := j.key.Open(j.result()) // Work reports a fault
	return SecretsIn(text)
}

// SecretsIn returns the texts that a state marks as sensitive. What is no state has none.
func SecretsIn(text []byte) []string {
	var result struct {
		Resources []struct {
			Instances []struct {
				Attributes json.RawMessage
				Sensitive  [][]pathStep `json:"sensitive_attributes"`
			}
		}
	}
	_ = json.Unmarshal(text, &result) // whoever needs the state reports a fault
	var secrets []string
	for _, resource := range result.Resources {
		for _, instance := range resource.Instances {
			for _, path := range instance.Sensitive {
				secrets = append(secrets, textsAt(instance.Attributes, path)...)
			}
		}
	}
	return secrets
}

// pathStep has an attribute's name, or a key or an index with its type.
type pathStep struct{ Value json.RawMessage }

func textsAt(value json.RawMessage, path []pathStep) []string {
	for _, step := range path {
		value = withoutType(child(value, withoutType(step.Value)))
	}
	var found ctyjson.SimpleJSONValue
	if json.Unmarshal(value, &found) != nil {
		return nil
	}
	return values.Texts(found.Value)
}

// child returns nil where parent has no such key or index.
func child(parent, key json.RawMessage) json.RawMessage {
	var name string
	var fields map[string]json.RawMessage
	if json.Unmarshal(key, &name) == nil && json.Unmarshal(parent, &fields) == nil {
		return fields[name]
	}
	var elements []json.RawMessage
	index, err := strconv.Atoi(string(key))
	if err != nil || json.Unmarshal(parent, &elements) != nil || index < 0 || index >= len(elements) {
		return nil
	}
	return elements[index]
}

// withoutType unwraps a value that a state stores with its type, as the schema leaves that open.
func withoutType(value json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	isWrapped := json.Unmarshal(value, &fields) == nil && len(fields) == 2 && fields["type"] != nil && fields["value"] != nil
	if isWrapped {
		return fields["value"]
	}
	return value
}
