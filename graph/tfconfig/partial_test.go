package tfconfig_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/target"
)

func withoutInit(t *testing.T, f files) *graph.Graph {
	t.Helper()
	cfg, err := tfconfig.Load(f.fs(), ".", &tfconfig.Options{WithoutInit: true})
	require.NoError(t, err)
	return cfg.Graph()
}

func blockNamed(t *testing.T, name string) target.Block {
	t.Helper()
	block, err := target.ParseBlock(name)
	require.NoError(t, err)
	return block
}

func downstreamOf(t *testing.T, g *graph.Graph, name string) (names []string) {
	t.Helper()
	for e := range g.Downstream(blockNamed(t, name)) {
		names = append(names, e.From.String())
	}
	return names
}

func TestAModuleThatIsNotInstalledIsOneNode(t *testing.T) {
	f := files{"main.tf": `
provider "aws" {}
provider "aws" { alias = "west" }
provider "aws" { alias = "east" }
variable "cidr" {}
module "vpc" {
  source  = "terraform-aws-modules/vpc/aws"
  version = "~> 5.0"
  cidr    = var.cidr
}
module "west" {
  source    = "a/b/aws"
  providers = { aws = aws.west }
}
module "outer" { source = "./outer" }
resource "x_y" "reader" { id = module.vpc.anything }`,
		"outer/main.tf": `module "inner" { source = "a/b/aws" }`,
	}
	_, err := tfconfig.Load(f.fs(), ".", nil)
	require.ErrorIs(t, err, diag.NotInitialized)

	g := withoutInit(t, f)
	assert.True(t, g.Partial())
	vpc, _ := g.Node(blockNamed(t, "module.vpc"))
	assert.True(t, vpc.Opaque)
	assert.Equal(t, "terraform-aws-modules/vpc/aws ~> 5.0", vpc.Source+" "+vpc.Version)
	outer, _ := g.Node(blockNamed(t, "module.outer"))
	assert.False(t, outer.Opaque)
	assert.ElementsMatch(t, []string{"module.vpc", "x_y.reader"}, downstreamOf(t, g, "var.cidr"))
	assert.ElementsMatch(t, []string{"module.vpc", "x_y.reader", "module.outer.module.inner", "module.outer.*"}, downstreamOf(t, g, "provider.aws"))
	assert.Equal(t, []string{"module.west"}, downstreamOf(t, g, "provider.aws.west"))
	assert.Empty(t, downstreamOf(t, g, "provider.aws.east"))

	assert.False(t, withoutInit(t, files{"main.tf": `resource "x_y" "a" {}`}).Partial())
}

func TestOnlyALoopThroughAnOpaqueNodeIsNoCycle(t *testing.T) {
	const loop = `
module "m" {
  source = "a/b/c"
  policy = x_y.policy.id
  early  = x_y.early.id
}
resource "x_y" "early" {}
resource "x_y" "policy" { arn = module.m.arn }
`
	g := withoutInit(t, files{"main.tf": loop})
	assert.Empty(t, g.Cycles())
	order, err := g.CreateOrder()
	require.NoError(t, err)
	assert.Less(t, slices.Index(order, blockNamed(t, "x_y.early")), slices.Index(order, blockNamed(t, "module.m")))

	g = withoutInit(t, files{"main.tf": loop + "locals {\n a = [local.b, module.m.arn]\n b = local.a\n}"})
	assert.Len(t, g.Cycles(), 1)
}

func TestWhatTerragruntWouldGenerateIsUnknown(t *testing.T) {
	f := files{"main.tf": `resource "x_y" "a" { v = [var.region, local.tags, data.x_y.me.id, module.labels.id, file("generated.json")] }`}
	_, err := tfconfig.Load(f.fs(), ".", &tfconfig.Options{WithoutInit: true})
	require.ErrorIs(t, err, diag.UndeclaredReference)

	f["terragrunt.hcl"] = ""
	g := withoutInit(t, f)
	for _, name := range []string{"var.region", "local.tags", "data.x_y.me", "module.labels"} {
		node, _ := g.Node(blockNamed(t, name))
		assert.True(t, node.Opaque, name)
		assert.Equal(t, []string{"x_y.a"}, downstreamOf(t, g, name))
	}
	assert.Empty(t, slices.Collect(withoutInit(t, files{"terragrunt.hcl": ""}).Nodes()))
}

func TestAPartialTreeIsNeverCutForAnEngine(t *testing.T) {
	tree, err := config.Load(files{"main.tf": `module "m" { source = "a/b/c" }`}.fs(), ".", config.Options{WithoutInit: true})
	require.NoError(t, err)
	_, err = slice.Cut(tree, slice.Request{})
	assert.ErrorIs(t, err, diag.NotInitialized)
}

func TestASourceIsToldWithoutItsCredentials(t *testing.T) {
	for source, want := range map[string]string{
		"git::https://user:secret@example.com/m.git//sub?ref=v1": "git::https://example.com/m.git//sub?ref=v1",
		"git::https://secret@example.com/m.git":                  "git::https://example.com/m.git",
		"git::ssh://git@example.com/m.git?sshkey=secret&ref=v1":  "git::ssh://git@example.com/m.git?ref=v1",
		"git::ssh://git:secret@example.com/m.git":                "git::ssh://git@example.com/m.git",
		"s3::https://example.com/m.zip?aws_access_key_secret=x":  "s3::https://example.com/m.zip",
		"git@example.com:org/m.git":                              "git@example.com:org/m.git",
	} {
		g := withoutInit(t, files{"main.tf": fmt.Sprintf(`module "m" { source = %q }`, source)})
		node, _ := g.Node(blockNamed(t, "module.m"))
		assert.Equal(t, want, node.Source)
	}
}

func TestProblemsThatAreLeftOutAreCounted(t *testing.T) {
	var text strings.Builder
	for i := range 30 {
		fmt.Fprintf(&text, "module \"m%d\" { source = \"a/b/c\" }\n", i)
	}
	_, err := tfconfig.Load(files{"main.tf": text.String()}.fs(), ".", nil)
	problems := diag.From(err)
	require.Len(t, problems, 21)
	assert.Contains(t, problems[20].Summary, "10 more")
}

func TestAbsolutePathsAreRefusedAsSuch(t *testing.T) {
	f := files{"root/main.tf": `module "m" { source = "a/b/c" }`}
	_, err := tfconfig.Load(f.fs(), "/repo/root", nil)
	assert.ErrorIs(t, err, diag.Usage)
	_, err = tfconfig.Load(f.fs(), "root", &tfconfig.Options{DataDir: "/repo/root/.terraform"})
	assert.ErrorIs(t, err, diag.Usage)
	assert.ErrorContains(t, err, "absolute")
}
