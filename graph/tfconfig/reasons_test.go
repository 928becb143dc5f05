package tfconfig_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
)

var comparedTree = files{
	"main.tf": `
terraform {
  required_version = ">= 1.5"
  required_providers {
    x = { source = "acme/x", version = "2.0.0" }
  }
}
variable "size" {}
resource "x_y" "sized" { size = var.size }
resource "z_y" "policy" { text = [file("policy.json"), timestamp()] }
resource "z_y" "reader" { id = module.remote.id }
module "local" { source = "./local" }
module "remote" {
  source  = "a/b/c"
  version = "1.0.0"
  name    = "old"
}`,
	"local/main.tf":    `resource "z_y" "inner" {}`,
	"policy.json":      "{}",
	"terraform.tfvars": "size = 1",
}

func compareEdited(t *testing.T, before files, name, old, replacement string) tfconfig.Difference {
	t.Helper()
	after := maps.Clone(before)
	require.Contains(t, after[name], old)
	after[name] = strings.Replace(after[name], old, replacement, 1)
	difference, err := tfconfig.Compare(before.fs(), after.fs(), ".", &tfconfig.Options{WithoutInit: true})
	require.NoError(t, err)
	return difference
}

func TestEachChangeHasItsReason(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, block, reason, affected string }{
		{"main.tf", "", "# a comment", "z_y.policy", "volatile a function such as timestamp or uuid", ""},
		{"policy.json", "{}", "[]", "z_y.policy", "file-changed policy.json", "z_y.policy"},
		{"terraform.tfvars", "1", "2", "var.size", "value-changed ", "x_y.sized var.size"},
		{"main.tf", "size = var.size", "other = 1", "x_y.sized", "edited other, size", "x_y.sized"},
		{"main.tf", "", `resource "x_y" "new" {}`, "x_y.new", "added ", "x_y.new"},
		{"main.tf", "a/b/c", "a/b/d", "module.remote", "edited source", "z_y.reader module.remote"},
		{"main.tf", "1.0.0", "1.0.1", "module.remote", "edited version", "z_y.reader module.remote"},
		{"main.tf", `"old"`, `"new"`, "module.remote", "edited name", "z_y.reader module.remote"},
		{"main.tf", "2.0.0", "3.9.0", "provider.x", "provider-changed acme/x", "x_y.sized z_y.reader module.remote provider.x"},
		{"main.tf", `"2.0.0"`, `"= 2.0.0"`, "provider.x", " ", ""},
	} {
		difference := compareEdited(t, comparedTree, c.file, c.old, c.replacement)
		reason := difference.Reasons[blockNamed(t, c.block)]
		assert.Equal(t, c.reason, fmt.Sprint(reason.Cause, " ", reason.Detail), c)
		assert.Equal(t, "["+c.affected+"]", fmt.Sprint(difference.Affected()), c)
		assert.Len(t, difference.Reasons, len(difference.Changed))
	}
}

func TestRemovedBlocksAndCallsAreReported(t *testing.T) {
	difference := compareEdited(t, comparedTree, "main.tf", `module "local" { source = "./local" }`, "")
	assert.Equal(t, "[module.local module.local.z_y.inner]", fmt.Sprint(difference.Removed))
	assert.Equal(t, difference.Removed, difference.Affected())
}

func TestALockFileOutweighsAConstraint(t *testing.T) {
	locked := maps.Clone(comparedTree)
	locked[".terraform.lock.hcl"] = "provider \"example.com/acme/x\" { version = \"2.0.0\" }\nprovider \"example.com/acme/inner\" { version = \"1.0.0\" }"
	assert.Empty(t, compareEdited(t, locked, "main.tf", `"2.0.0"`, `"~> 2.0"`).Affected())

	// Only the module that is not installed can be using this one.
	difference := compareEdited(t, locked, ".terraform.lock.hcl", "1.0.0", "1.1.0")
	assert.Equal(t, "[z_y.reader module.remote]", fmt.Sprint(difference.Affected()))
}

func TestAConstraintOnTheEngineIsNoted(t *testing.T) {
	difference := compareEdited(t, comparedTree, "main.tf", ">= 1.5", ">= 1.9")
	require.Len(t, difference.Notes, 1)
	assert.Contains(t, difference.Notes[0].Summary, "required_version")
}

func TestAClosureSaysWhenItHasNoStateOrAPartialGraph(t *testing.T) {
	request := closure.Request{Config: withoutInit(t, comparedTree), Changed: &closure.Changes{}}
	scope, err := closure.Compute(t.Context(), request)
	require.NoError(t, err)
	var codes []diag.Code
	for _, d := range scope.Diagnostics() {
		codes = append(codes, d.Code)
	}
	assert.Subset(t, codes, []diag.Code{diag.Unproven, diag.UnseenChanges})
}
