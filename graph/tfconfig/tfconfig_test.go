package tfconfig_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/target"
)

type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func dependencies(t *testing.T, f files, dir, of string) (edges []string) {
	t.Helper()
	cfg, err := tfconfig.Load(f.fs(), dir, nil)
	require.NoError(t, err)
	block, err := target.ParseBlock(of)
	require.NoError(t, err)
	for e := range cfg.Graph().Dependencies(block) {
		if e.Kind != graph.Module {
			edges = append(edges, fmt.Sprintf("%s %s %s", e.Kind, e.To, e.Range))
		}
	}
	return edges
}

const everyKind = `resource "x_y" "app" {
  a          = [for x_y in local.list : x_y.shadowed]
  b          = provider::other::f(data.x_y.d.id)
  depends_on = ["x_y.quoted"]
  provider   = x.west
  lifecycle {
    ignore_changes       = [tags.x]
    replace_triggered_by = [x_y.rev.id]
  }
}
resource "x_y" "quoted" {}
resource "x_y" "rev" {}
data "x_y" "d" {}
locals { list = [] }
provider "x" { alias = "west" }
`

func TestEdgesHaveKindsAndPlacesHoweverTheFileIsSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(everyKind)
	require.NoError(t, err)
	for _, text := range []string{everyKind, "\ufeff" + everyKind, strings.ReplaceAll(everyKind, "\n", "\r\n"), utf16} {
		assert.Equal(t, []string{
			"reference local.list main.tf:2", "provider provider.hashicorp/other main.tf:3", "reference data.x_y.d main.tf:3",
			"depends_on x_y.quoted main.tf:4", "replace_triggered_by x_y.rev main.tf:8", "provider provider.x.west main.tf:1",
		}, dependencies(t, files{"main.tf": text, ".#main.tf": "junk", "main.tf~": "junk"}, ".", "x_y.app"))
	}
}

func TestDynamicBlocksInJSON(t *testing.T) {
	assert.Equal(t, []string{"reference x_y.src a.tf.json:2", "provider provider.x a.tf.json:1"}, dependencies(t, files{"a.tf.json": `{"resource": {"x_y": {"src": {}, "app": {
		"rule": [{"dynamic": {"port": {"for_each": "${x_y.src.ports}",
		"content": {"n": "${port.value}"}}}}]}}}}`}, ".", "x_y.app"))
}

func TestInstalledAndParentModules(t *testing.T) {
	f := files{
		"env/main.tf": `module "net" { source = "acme/net/aws" }
module "lib" {
  source = "../lib"
  in     = module.net.id
}`,
		"lib/main.tf":                         `variable "in" {}`,
		"env/.terraform/modules/modules.json": `{"Modules": [{"Key": "net", "Source": "example.com/acme/net/aws", "Dir": ".terraform/modules/net"}]}`,
		"env/.terraform/modules/net/main.tf":  "resource \"x_y\" \"vpc\" {}\noutput \"id\" { value = x_y.vpc.id }",
	}
	assert.Equal(t, []string{"reference module.net.output.id main.tf:4"}, dependencies(t, f, "env", "module.lib.var.in"))
	assert.Equal(t, []string{"reference module.net.x_y.vpc .terraform/modules/net/main.tf:2"}, dependencies(t, f, "env", "module.net.output.id"))
	cfg, err := tfconfig.Load(f.fs(), "env", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"env", "lib"}, cfg.LocalDirs())
	assert.Equal(t, "[module.lib.var.in]", fmt.Sprint(cfg.DeclaredIn("../lib/main.tf")))
}

func TestBadInputIsRefusedByName(t *testing.T) {
	local := func(expr string) files { return files{"main.tf": "locals {\n a = " + expr + "\n}"} }
	const many = 100_000
	for name, c := range map[string]struct {
		files
		want diag.Code
	}{
		"syntax":        {files{"main.tf": `resource "a" {`}, diag.InvalidConfig},
		"no files":      {files{"README": ""}, diag.InvalidConfig},
		"twice":         {files{"a.tf": `variable "x" {}`, "b.tf": `variable "x" {}`}, diag.InvalidConfig},
		"json":          {files{"a.tf.json": `{"resource": `}, diag.InvalidConfig},
		"recursion":     {files{"main.tf": `module "m" { source = "./" }`}, diag.InvalidConfig},
		"missing":       {files{"main.tf": `module "m" { source = "./gone" }`}, diag.ModuleNotFound},
		"not installed": {files{"main.tf": `module "m" { source = "acme/net/aws" }`}, diag.NotInitialized},
		"undeclared":    {local("var.nope"), diag.UndeclaredReference},
		"parentheses":   {local(strings.Repeat("(", many)), diag.InputTooLarge},
		"negations":     {local(strings.Repeat("!", many) + "true"), diag.InputTooLarge},
		"conditionals":  {local("(" + strings.Repeat("true ? 1 :\n", many) + "2)"), diag.InputTooLarge},
		"object for":    {local("{ for a in b : a => " + strings.Repeat("!\n", many) + "true }"), diag.InputTooLarge},
		"directives":    {local(`"` + strings.Repeat("%{ if true }", many) + `"`), diag.InputTooLarge},
		"json depth":    {files{"a.tf.json": strings.Repeat("[", many)}, diag.InputTooLarge},
		"json template": {files{"a.tf.json": `{"locals": {"a": "${` + strings.Repeat("(", many) + `}"}}`}, diag.InputTooLarge},
		"long list":     {local("[" + strings.Repeat("a,", 15_000_000) + "]"), diag.InputTooLarge},
		"long heredoc":  {local("<<E\n" + strings.Repeat("a\n", many) + "E"), diag.InputTooLarge},
		"json list":     {files{"a.tf.json": `{"locals": {"a": [` + strings.Repeat("1,", 1_000_000) + `1]}}`}, diag.InputTooLarge},
		"size":          {files{"main.tf": strings.Repeat(" ", 33<<20)}, diag.InputTooLarge},
	} {
		_, err := tfconfig.Load(c.fs(), ".", nil)
		assert.ErrorIs(t, err, c.want, name)
	}
	_, err := tfconfig.Load(local("{\n"+strings.Repeat("k = -1 # note\n", 20_000)+"}").fs(), ".", nil)
	assert.NoError(t, err, "a long file is not a deep one")
}

var original = files{
	"main.tf": `
variable "size" { default = 1 }
locals { name = "a" }
provider "x" { region = "eu" }
resource "x_y" "app" {
  name = local.name
  tags = { a = 1 + 2 }
  text = templatefile("${path.module}/t.tftpl", {})
}
resource "x_y" "pages" { for_each = fileset(path.module, "pages/*.html") }
module "one" {
  source = "./unit"
  n      = 1
}
module "two" {
  source = "./unit"
  n      = 1
}`,
	"unit/main.tf":        "variable \"n\" {}\nresource \"x_y\" \"r\" { n = var.n }",
	"t.tftpl":             "hello",
	"terraform.tfvars":    "size = 2",
	".terraform.lock.hcl": `provider "example.com/hashicorp/x" { version = "1.0.0" }`,
}

func TestCompareFindsWhatChangedInMeaning(t *testing.T) {
	edit := func(name, old, replacement string) files {
		require.Contains(t, original[name], old)
		return files{name: strings.Replace(original[name], old, replacement, 1)}
	}
	moved := edit("main.tf", `locals { name = "a" }`, "")
	moved["other.tf"] = "locals {\n  # a comment\n  name = (\"a\")\n}"
	for name, c := range map[string]struct {
		edits files
		want  string
	}{
		"moved block":  {moved, "[]"},
		"layout":       {edit("main.tf", "{ a = 1 + 2 }", "{\n\"a\" : 1+2,\n}"), "[]"},
		"operator":     {edit("main.tf", "1 + 2", "1 * 2"), "[x_y.app]"},
		"local":        {edit("main.tf", `"a"`, `"b"`), "[local.name]"},
		"one argument": {edit("main.tf", "n      = 1", "n = 2"), "[module.one.var.n]"},
		"provider":     {edit("main.tf", `"eu"`, `"us"`), "[provider.x]"},
		"lock file":    {edit(".terraform.lock.hcl", "1.0.0", "1.1.0"), "[provider.x]"},
		"value":        {edit("terraform.tfvars", "2", "3"), "[var.size]"},
		"module body":  {edit("unit/main.tf", "= var.n", "= -var.n"), "[module.one.x_y.r module.two.x_y.r]"},
		"template":     {edit("t.tftpl", "hello", "bye"), "[x_y.app]"},
		"listing":      {files{"pages/new.html": ""}, "[x_y.pages]"},
	} {
		after := maps.Clone(original)
		maps.Copy(after, c.edits)
		difference, err := tfconfig.Compare(original.fs(), after.fs(), ".", nil)
		require.NoError(t, err, name)
		assert.Empty(t, difference.Unbounded, name)
		assert.Equal(t, c.want, fmt.Sprint(difference.Changed), name)
	}
	for _, before := range []files{{"main.tf": "{"}, {"main.tf": "terraform {\n backend \"s3\" {}\n}"}} {
		difference, err := tfconfig.Compare(before.fs(), original.fs(), ".", nil)
		require.NoError(t, err)
		assert.NotEmpty(t, difference.Unbounded)
		assert.Len(t, difference.Changed, len(slices.Collect(difference.After.Graph().Nodes())))
	}
}

func TestCompareFollowsFilesHoweverTheyAreNamed(t *testing.T) {
	for expression, edited := range map[string]string{
		`"conf.txt"`: "env/conf.txt", `"../src"`: "src/a.py", `"${abspath(path.module)}/../src"`: "src/a.py",
		`format("%s/../src", path.module)`: "src/a.py", `file("${terraform.workspace}.tfvars.json")`: "env/x.tfvars.json",
	} {
		before := files{"env/main.tf": "locals {\n a = " + expression + "\n name = basename(path.cwd)\n}", "env/.keep": "", edited: "{}"}
		after := maps.Clone(before)
		for _, want := range []string{"[]", "[local.a]"} {
			difference, err := tfconfig.Compare(before.fs(), after.fs(), "env", nil)
			require.NoError(t, err)
			assert.Equal(t, want, fmt.Sprint(difference.Changed), expression)
			after[edited] = "{ }"
		}
	}
	clock := files{"main.tf": `locals { now = timestamp() }`}.fs()
	difference, err := tfconfig.Compare(clock, clock, ".", nil)
	require.NoError(t, err)
	assert.Equal(t, "[local.now]", fmt.Sprint(difference.Changed))
}

func FuzzLoadNeverPanics(f *testing.F) {
	f.Add(everyKind, `{"locals": {"j": "${x_y.app.id}"}, "moved": [{"from": "a.b", "to": "x_y.app[0]"}]}`)
	f.Add("import {\n to = a.b[each.key]\n}\ncheck \"c\" {\n data \"a\" \"b\" {}\n}", `[{"terraform": {"required_providers": {"a": {"source": 1}}}}]`)
	f.Fuzz(func(t *testing.T, native, json string) {
		cfg, err := tfconfig.Load(files{"a.tf": native, "b.tf.json": json}.fs(), ".", nil)
		require.NotEqual(t, cfg == nil, err == nil)
	})
}

func ExampleLoad() {
	repo := fstest.MapFS{"envs/prod/main.tf": {Data: []byte(`
resource "aws_vpc" "main" {}
resource "aws_subnet" "a" { vpc_id = aws_vpc.main.id }`)}}
	cfg, _ := tfconfig.Load(repo, "envs/prod", nil)
	for edge := range cfg.Graph().Dependents(target.MustParse("aws_vpc.main").Block()) {
		fmt.Println(edge)
	}
	// Output: aws_subnet.a -> aws_vpc.main (reference, main.tf:3)
}

func ExampleCompare() {
	before := fstest.MapFS{"main.tf": {Data: []byte(`locals { size = 1 }`)}}
	after := fstest.MapFS{"main.tf": {Data: []byte(`locals { size = 2 }`)}}
	difference, _ := tfconfig.Compare(before, after, ".", nil)
	fmt.Println(difference.Changed)
	// Output: [local.size]
}
