package eval_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/target"
)

// The oracle is the evaluator once it is given the resources' attributes, which another test holds against the engines.
func TestRandomValuesThatDifferNeverShareADigest(t *testing.T) {
	source := load(t, enginetest.Files{"main.tf": resources})
	blind := source.Root()
	source.Inputs.Recorded = recorded
	informed := source.Root()

	type witness struct{ expression, value string }
	byDigest := map[eval.Sum]witness{}
	unknowns := 0
	first, last := seeds(t, 1)
	for seed := first; seed <= last; seed++ {
		for i := range uint64(2400) { // in families that differ in one choice
			expression := "try([" + newGenerator(seed, i/12, int(i%12*2)).anyExpression() + "], [])"
			v := evaluate(t, blind, expression)
			value, isKnown := evaluate(t, informed, expression).Known()
			digest := blind.Digest(v)
			if !isKnown || digest.Doubt != "" {
				continue
			}
			if _, isKnown := v.Known(); !isKnown {
				unknowns++
			}
			if other, found := byDigest[digest.Sum]; found && other.value != printed(value) {
				t.Errorf("seed %d: one digest for\n%s\n%s", seed, other.expression, expression)
			}
			byDigest[digest.Sum] = witness{expression, printed(value)}
		}
	}
	assert.Greater(t, unknowns, 200, "too few of the values are unknown")
}

// digestOfBody returns the digest of the one argument or nested block of a resource.
func digestOfBody(t *testing.T, body, child string) eval.Sum {
	root := load(t, enginetest.Files{"m/main.tf": child, "main.tf": resources + `
variable "open" { default = "a" }
variable "secret" {
  default   = "a"
  sensitive = true
}
locals {
  u = terraform_data.u.output
}
module "m" {
  source = "./m"
  v      = { a = terraform_data.u.id }
}
resource "terraform_data" "x" {
` + body + "\n}"}).Root()
	return root.Digest(root.Block(target.Resource, "terraform_data.x").Instance(target.Key{}).Arguments[0].Value).Sum
}

func TestValuesThatLookAlikeHaveDifferentDigests(t *testing.T) {
	const child = "variable \"v\" {\n%s\n}\noutput \"v\" {\nvalue = var.v\n%s\n}"
	seen := map[eval.Sum]string{}
	add := func(body, variable, output string) {
		sum, name := digestOfBody(t, body, fmt.Sprintf(child, variable, output)), body+variable+" "+output
		assert.NotContains(t, seen, sum, "%s and %s", name, seen[sum])
		seen[sum] = name
	}
	for expression := range strings.Lines(`["ab", "c"]
		["a", "bc"]
		[["a"], "b"]
		[["a", "b"]]
		tolist(["ab", "c"])
		toset(["ab", "c"])
		null
		tostring(null)
		pow(2, 100)
		1267650600228229401496703205376
		local.u["a"]
		index(local.u, "a")
		[for i, _ in local.u : [for j, _ in local.u : i]]
		[for i, _ in local.u : [for j, _ in local.u : j]]
		[for v in local.u : v if false]
		{ for v in local.u : v => v if false }
		[local.u]
		tolist([local.u])
		values(tomap({ a = local.u }))
		true ? "a" : var.open
		true ? "a" : var.secret
		[true ? "a" : var.secret, "a"]
		["a", true ? "a" : var.secret]
		upper(true ? "a" : var.secret)
		"A"
		[var.open, local.u] == null
		[var.secret, local.u] == null
		try([1, local.u.a][0], 2)
		try([1, local.u.b][0], 2)`) {
		add("input = "+expression, "", "")
	}
	for _, ty := range []string{"", "type = map(string)", "type = map(any)", "type = object({ a = string })", "type = object({ a = number })"} {
		add("input = module.m.v", ty, "")
	}
	add("input = module.m.v", "", "type = map(number)")
	for _, iterator := range []string{"a", "b"} {
		add(`dynamic "a" {
		  for_each = local.u
		  content {
		    dynamic "b" {
		      for_each = local.u
		      content { key = `+iterator+".key }\n}\n}\n}", "", "")
	}
}

func TestWhatDependsOnMoreThanItsInputsIsInDoubt(t *testing.T) {
	root := load(t, enginetest.Files{"main.tf": ""}).Root()
	for expression, inDoubt := range map[string]bool{
		`[upper(timestamp())]`: true, `pathexpand("~/a")`: true, `file("~/a")`: true, `templatestring("$${uuid()}", {})`: true,
		`pathexpand("a")`: false, `templatestring("$${a}", { a = 1 })`: false, `true ? "a" : timestamp()`: false,
	} {
		assert.Equal(t, inDoubt, root.Digest(evaluate(t, root, expression)).Doubt != "", expression)
	}
}

func TestNamesAndLayoutLeaveADigestAlone(t *testing.T) {
	const child = `variable "v" {}`
	assert.Equal(t,
		digestOfBody(t, `input = [for k, v in local.u : "${k}${v}${var.open}"]`, child),
		digestOfBody(t, `input = [for name, x in (terraform_data.u["output"]) : "${name}${x}${"a"}"]`, child))
}

// A change here turns every stored digest into a miss. That is safe, but should be meant.
func TestADigestIsTheSameInEveryProcess(t *testing.T) {
	sum := digestOfBody(t, `input = [module.m.v, toset([{ a = 1.5 }, { a = null }]), true ? { a = local.u, b = 1, c = [] } : {}, try(local.u.a, 1)]`,
		"variable \"v\" { type = object({ a = string, b = optional(list(bool)) }) }\noutput \"v\" { value = var.v }")
	assert.Equal(t, "3357f2efdfadecc8", hex.EncodeToString(sum[:8]))
}
