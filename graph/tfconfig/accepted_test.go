package tfconfig_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
)

func TestAnUndeclaredNameIsAnErrorOnlyWhereTheEnginesRaiseOne(t *testing.T) {
	const provider = "provider \"x\" {\n alias = \"old\"\n url = var.gone\n}\n"
	const passed = "module \"m\" {\n source = \"./m\"\n providers = { x = x.old }\n}"
	resource := func(body string) files { return files{"main.tf": "resource \"x_y\" \"r\" {\n" + body + "\n}"} }
	for name, f := range map[string]files{
		"dynamic content":    resource("dynamic \"d\" {\n for_each = []\n content { a = var.gone }\n}"),
		"connection":         resource("connection { host = var.gone }"),
		"trigger":            resource("count = 0\nlifecycle { replace_triggered_by = [x_y.gone] }"),
		"import":             {"main.tf": "resource \"x_y\" \"r\" {}\nimport {\n for_each = {}\n to = x_y.r[each.key]\n id = var.gone\n}"},
		"unused provider":    {"main.tf": provider + `resource "x_y" "r" {}`},
		"only passed on":     {"main.tf": provider + passed, "m/main.tf": ""},
		"comment in JSON":    {"a.tf.json": `{"resource":{"x_y":{"r":{"rule":{"//":"${var.gone}"}}}}}`},
		"connection in JSON": {"a.tf.json": `{"resource":{"x_y":{"r":{"connection":{"host":"${var.gone}"}}}}}`},
	} {
		cfg, err := tfconfig.Load(f.fs(), ".", nil)
		if assert.NoError(t, err, name) && assert.Len(t, cfg.Warnings(), 1, name) {
			assert.Equal(t, diag.UndeclaredReference, cfg.Warnings()[0].Code, name)
		}
	}
	for name, f := range map[string]files{
		"dynamic for_each": resource("dynamic \"d\" {\n for_each = var.gone\n content {}\n}"),
		"used provider":    {"main.tf": provider + `resource "x_y" "r" { provider = x.old }`},
		"used in a module": {"main.tf": provider + passed, "m/main.tf": `resource "x_y" "r" {}`},
		"after a comment":  {"a.tf.json": `{"resource":{"x_y":{"r":{"rule":{"//":"note","a":"${var.gone}"}}}}}`},
	} {
		_, err := tfconfig.Load(f.fs(), ".", nil)
		assert.ErrorIs(t, err, diag.UndeclaredReference, name)
	}
}

func TestAComputedTemplateNeedsEveryRequiredProvider(t *testing.T) {
	f := files{"plain": "text", "calls": "${provider::b::f()}", "main.tf": `terraform {
  required_providers {
    a = { source = "acme/a" }
    b = { source = "acme/b" }
  }
}
locals {
  plain    = templatefile("plain", {})
  calls    = templatefile("calls", {})
  computed = templatefile(terraform.workspace, {})
}`}
	assert.Empty(t, dependencies(t, f, ".", "local.plain"))
	assert.Equal(t, []string{"provider provider.acme/b calls"}, dependencies(t, f, ".", "local.calls"))
	assert.Equal(t, []string{"provider provider.acme/a main.tf:10", "provider provider.acme/b main.tf:10"}, dependencies(t, f, ".", "local.computed"))
}

func TestModulesThatMultiplyAreRefusedBeforeTheirCallsAreMade(t *testing.T) {
	doubling := func(depth int) files {
		f := files{"main.tf": `module "a" { source = "./m0" }`, fmt.Sprintf("m%d/m.tf", depth): `resource "x_y" "r" {}`}
		for i := range depth {
			f[fmt.Sprintf("m%d/m.tf", i)] = fmt.Sprintf("module \"a\" { source = \"../m%[1]d\" }\nmodule \"b\" { source = \"../m%[1]d\" }", i+1)
		}
		return f
	}
	allocations := testing.AllocsPerRun(1, func() {
		_, err := tfconfig.Load(doubling(90).fs(), ".", nil)
		assert.ErrorIs(t, err, diag.InputTooLarge)
	})
	assert.Less(t, allocations, 1e6)
	_, err := tfconfig.Load(doubling(13).fs(), ".", nil)
	require.NoError(t, err)
}
