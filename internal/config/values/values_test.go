package values_test

import (
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

type files map[string]string

// jsonOf returns the value of an expression in the root module as JSON, or "unknown".
func (f files) jsonOf(t *testing.T, source string, given values.Given) string {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := config.Load(fsys, ".", config.Options{})
	require.NoError(t, err)
	expr, err := hclsafe.ParseExpression([]byte("jsonencode("+source+")"), "", hcl.InitialPos)
	require.NoError(t, err)
	if v, isKnown := values.Of(tree, given).Root().Evaluate(expr).Value.Known(); isKnown {
		return v.AsString()
	}
	return "unknown"
}

func TestTheStrongestSourceOfAVariableWins(t *testing.T) {
	root := files{"main.tf": `variable "v" { default = "default" }`, "extra": `{"v": "file"}`, "broken.tfvars": "{"}
	var given values.Given
	for _, step := range []struct {
		add  func()
		want string
	}{
		{func() {}, `"default"`},
		{func() { given.Environment = map[string]string{"v": "environment"} }, `"environment"`},
		{func() { root["terraform.tfvars"] = `v = "tfvars"` }, `"tfvars"`},
		{func() { root["a.auto.tfvars"] = `v = "auto"` }, `"auto"`},
		{func() { given.Vars = append(given.Vars, values.Var{Name: "v", Value: "flag"}) }, `"flag"`},
		{func() { given.Vars = append(given.Vars, values.Var{File: "extra"}) }, `"file"`},
		{func() { given.Vars = append(given.Vars, values.Var{File: "broken.tfvars"}) }, "unknown"},
	} {
		step.add()
		assert.Equal(t, step.want, root.jsonOf(t, "var.v", given))
	}
}

func TestAnOverriddenTypeKeepsTheFirstOptionalDefaults(t *testing.T) {
	root := files{
		"main.tf":     "variable \"v\" {\ntype = object({ zone = optional(string, \"b\") })\ndefault = { tier = \"dropped\" }\n}",
		"override.tf": `variable "v" { type = object({ zone = optional(string, "a"), tier = optional(string, "c") }) }`,
	}
	const want = `{"tier":null,"zone":"b"}`
	assert.JSONEq(t, want, root.jsonOf(t, "var.v", values.Given{}))
	assert.JSONEq(t, want, root.jsonOf(t, "var.v", values.Given{Vars: []values.Var{{Name: "v", Value: "{}"}}}))
}

func TestAnOutputIsConvertedToItsTypeInEitherSyntax(t *testing.T) {
	for name, text := range map[string]string{
		"m/main.tf":      "output \"o\" {\ntype = object({ zone = optional(string, \"b\") })\nvalue = {}\n}",
		"m/main.tf.json": `{"output": {"o": {"type": "object({ zone = optional(string, \"b\") })", "value": {}}}}`,
	} {
		root := files{"main.tf": `module "m" { source = "./m" }`, name: text}
		assert.JSONEq(t, `{"zone":"b"}`, root.jsonOf(t, "module.m.o", values.Given{}), name)
	}
}

func TestADefaultInJSONSyntaxIsNoTemplate(t *testing.T) {
	root := files{"main.tf.json": `{"variable": {"v": {"type": "list(string)", "default": ["${a}", 1]}}}`}
	assert.JSONEq(t, `["${a}","1"]`, root.jsonOf(t, "var.v", values.Given{}))
}
