package journal

import (
	"encoding/json"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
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
			secrets = append(secrets, textsAt(instance.Attributes, instance.Sensitive)...)
		}
	}
	return secrets
}

// pathStep has an attribute's name, or a key or an index with its type.
type pathStep struct{ Value ctyjson.SimpleJSONValue }

func textsAt(attributes json.RawMessage, paths [][]pathStep) (texts []string) {
	var object ctyjson.SimpleJSONValue
	if len(paths) == 0 || json.Unmarshal(attributes, &object) != nil {
		return nil
	}
	for _, path := range paths {
		value := object.Value
		for _, step := range path {
			value, _ = hcl.Index(value, withoutType(step.Value.Value), nil) // what is missing is unknown
			value = withoutType(value)
		}
		texts = append(texts, values.Texts(value)...)
	}
	return texts
}

// withoutType unwraps a value that a state stores with its type, as the schema leaves that open.
func withoutType(value cty.Value) cty.Value {
	if t := value.Type(); t.IsObjectType() && len(t.AttributeTypes()) == 2 && t.HasAttribute("type") && t.HasAttribute("value") {
		return value.GetAttr("value")
	}
	return value
}
