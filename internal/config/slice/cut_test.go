package slice_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

func treeOf(t *testing.T, files map[string]string) *config.Tree {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := config.Load(fsys, ".", config.Options{})
	require.NoError(t, err)
	return tree
}

var kept = target.NewBlock(target.Address{}, target.Resource, "terraform_data.kept")

// cutForKept cuts terraform_data.kept with all that it depends on.
func cutForKept(t *testing.T, files map[string]string, filters map[target.Block]slice.Filter) map[string]string {
	t.Helper()
	tree := treeOf(t, files)
	request := slice.Request{Blocks: []target.Block{kept}, Filters: filters}
	for edge := range tree.Graph.Upstream(kept) {
		request.Blocks = append(request.Blocks, edge.To)
	}
	cut, err := slice.Cut(tree, request)
	require.NoError(t, err)
	texts := map[string]string{}
	for name, text := range cut.Files {
		texts[name] = string(text)
	}
	return texts
}

func TestASliceKeepsOnlyWhatIsAskedForOnItsOwnLines(t *testing.T) {
	const source = `terraform {
  backend "http" {}
}
resource "terraform_data" "dropped" {}
locals {
  dropped = [
    terraform_data.dropped.id,
  ]
  used = 1
}
variable "unused" {}
resource "terraform_data" "kept" { input = local.used }`
	text := cutForKept(t, map[string]string{"main.tf": source}, nil)["main.tf"]
	assert.NotContains(t, text, "dropped")
	assert.NotContains(t, text, "backend")
	for _, line := range []int{8, 10, 11} {
		assert.Equal(t, strings.Split(source, "\n")[line], strings.Split(text, "\n")[line])
	}
}

func TestJSONSyntaxIsCutToo(t *testing.T) {
	text := cutForKept(t, map[string]string{"main.tf.json": `{
		"locals": {"used": 1, "dropped": 2},
		"resource": {"terraform_data": {"dropped": {}, "kept": {"input": "${local.used}"}}}}`}, nil)["main.tf.json"]
	assert.NotContains(t, text, "dropped")
	assert.NotNil(t, treeOf(t, map[string]string{"main.tf.json": text}).Declared(kept))
}

func TestACopyOfAModuleStillNamesItsRealDirectory(t *testing.T) {
	files := cutForKept(t, map[string]string{
		"main.tf": `module "m" {
  source  = "./m"
  dropped = 1
}
resource "terraform_data" "kept" { input = module.m.dir }`,
		"m/main.tf":                       "variable \"dropped\" {}\noutput \"dir\" { value = path.module }",
		".terraform/modules/modules.json": `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "m", "Source": "./m", "Dir": "m"}]}`,
	}, nil)
	assert.NotContains(t, files["main.tf"], "dropped")
	assert.Equal(t, `output "dir" { value = "m" }`, strings.TrimSpace(files[".tfclosure-modules/0/main.tf"]))
}

func TestAFilterLeavesTheKeysThatItSays(t *testing.T) {
	const source = `resource "terraform_data" "kept" { for_each = { a = 1, b = 2, "$${c}\"" = 3 } }`
	for want, filter := range map[string]slice.Filter{`${c}" a`: {Keys: []string{"a", `${c}"`}}, "b": {Keys: []string{"b"}, Form: slice.MapForm}} {
		files := cutForKept(t, map[string]string{"main.tf": source}, map[target.Block]slice.Filter{kept: filter})
		assert.Equal(t, want, evaluated(t, values.Of(treeOf(t, files), values.Given{}).Root(), `join(" ", keys(terraform_data.kept))`))
	}
}

func evaluated(t *testing.T, root *eval.Scope, source string) string {
	expr, err := hclsafe.ParseExpression([]byte(source), "", hcl.InitialPos)
	require.NoError(t, err)
	v, isKnown := root.Evaluate(expr).Value.Known()
	require.True(t, isKnown)
	return v.AsString()
}
