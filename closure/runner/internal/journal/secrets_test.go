package journal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreFoundAtTheirPaths(t *testing.T) {
	const attributes = `{"id": "public", "none": null, "list": ["first", {"pin": 1234}],
		"open": {"type": ["map", "string"], "value": {"key": "wrapped", "other": "public"}}}`
	const list = `{"value": "list"}, `
	for path, secrets := range map[string][]string{
		`{"value": "list"}`: {"first", "1234"},
		list + `{"value": {"type": "number", "value": 1}}, {"value": "pin"}`: {"1234"},
		`{"value": "open"}, {"value": {"type": "string", "value": "key"}}`:   {"wrapped"},
		list + `{"value": {"type": "number", "value": 2}}`:                   nil,
		list + `{"value": {"type": "number", "value": -1}}`:                  nil,
		list + `{}`:                              nil,
		`{"value": "none"}, {"value": "key"}`:    nil,
		`{"value": "missing"}, {"value": "key"}`: nil,
	} {
		text := `{"resources": [{"instances": [{"attributes": ` + attributes + `, "sensitive_attributes": [[` + path + `]]}]}]}`
		assert.Equal(t, secrets, SecretsIn([]byte(text)), path)
	}
}
