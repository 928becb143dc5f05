package config_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

type files map[string]string

func (f files) load(options config.Options) (*config.Tree, error) {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return config.Load(fsys, ".", options)
}

func (f files) tree(t *testing.T, options config.Options) *config.Tree {
	t.Helper()
	tree, err := f.load(options)
	require.NoError(t, err)
	return tree
}

// upstream returns the resources that the root's terraform_data.x depends on, directly or not.
func upstream(tree *config.Tree) []string {
	var names []string
	for edge := range tree.Graph.Upstream(target.NewBlock(target.Address{}, target.Resource, "terraform_data.x")) {
		if edge.To.Kind() == target.Resource {
			names = append(names, edge.To.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestEachEngineReadsItsOwnFiles(t *testing.T) {
	root := files{"a.tf": "", "a.tofu": "", "b.tf.json": "{}", "b.tofu": "", ".hidden.tf": "{", "notes.txt": "{"}
	assert.Equal(t, []string{"a.tf", "b.tf.json"}, root.tree(t, config.Options{}).Files())
	assert.Equal(t, []string{"a.tofu", "b.tf.json", "b.tofu"}, root.tree(t, config.Options{OpenTofu: true}).Files())
}

func TestAReferenceLeadsToWhatTheEnginesWaitFor(t *testing.T) {
	const a, b, inner = "terraform_data.a", "terraform_data.b", "module.m.terraform_data.inner"
	for _, c := range []struct {
		body, override string
		want           []string
	}{
		{body: `input = module.m.passed`, want: []string{a}},
		{body: `input = module.m`, want: []string{inner, a}},
		{body: `input = true ? 1 : terraform_data.b.id`, want: []string{b}},
		{body: `input = [for terraform_data in [] : terraform_data.b]`},
		{body: `depends_on = ["terraform_data.b"]`, want: []string{b}},
		{body: `input = terraform_data.a.id`, override: `input = terraform_data.b.id`, want: []string{b}},
		{body: `depends_on = [terraform_data.a]`, override: `depends_on = []`, want: []string{a}},
	} {
		tree := files{
			"main.tf": `resource "terraform_data" "a" {}
resource "terraform_data" "b" {}
module "m" {
  source = "./m"
  given  = terraform_data.a.id
}
resource "terraform_data" "x" { ` + c.body + ` }`,
			"a_override.tf": `resource "terraform_data" "x" { ` + c.override + ` }`,
			"m/main.tf":     "variable \"given\" {}\nresource \"terraform_data\" \"inner\" {}\noutput \"passed\" { value = var.given }",
		}.tree(t, config.Options{})
		assert.Equal(t, c.want, upstream(tree), c)
	}
}

func TestABrokenConfigurationIsRefusedWithItsCause(t *testing.T) {
	for cause, root := range map[string]files{
		"no configuration files":         {"README.md": ""},
		"declared twice":                 {"a.tf": `variable "v" {}`, "b.tf": `variable "v" {}`},
		"has no declaration to override": {"a.tf": "", "override.tf": `variable "v" {}`},
		"is not installed":               {"a.tf": `module "m" { source = "a/b/c" }`},
		"cannot read the directory":      {"a.tf": `module "m" { source = "./none" }`},
		"calls itself":                   {"a.tf": `module "m" { source = "./" }`},
	} {
		_, err := root.load(config.Options{})
		assert.ErrorContains(t, err, cause)
	}
}

func TestVariableFilesComeInTheOrderOfTheEngines(t *testing.T) {
	tree := files{"main.tf": "", "b.auto.tfvars": "", "a.auto.tfvars.json": "{}", "terraform.tfvars": "", "prod.tfvars": ""}.tree(t, config.Options{})
	assert.Equal(t, []string{"terraform.tfvars", "a.auto.tfvars.json", "b.auto.tfvars"}, tree.AutoVarFiles())
}
