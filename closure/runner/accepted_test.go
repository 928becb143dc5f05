package runner_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// oddities holds what looks wrong and is not. Each target of the test needs something that is easy to lose.
var oddities = enginetest.Files{
	"main.tf": `
		provider "tls" {
		  alias = "unused"
		  proxy { url = var.gone }
		}
		provider "null" { alias = "second" }
		resource "null_resource" "aliased" { provider = null.second }
		module "passed" {
		  source    = "./passed"
		  providers = { null = null.second }
		}

		resource "terraform_data" "outside" {
		  count = 0
		  connection { host = var.gone }
		  lifecycle { replace_triggered_by = [terraform_data.gone] }
		}
		variable "subjects" { default = [] }
		resource "tls_cert_request" "outside" {
		  count           = 0
		  private_key_pem = ""
		  dynamic "subject" {
		    for_each = var.subjects
		    content { common_name = var.gone }
		  }
		}

		module "m" {
		  source   = "./m"
		  for_each = toset(["role"])
		  in       = [terraform_data.waits.id, terraform_data.reads.id]
		}
		resource "terraform_data" "waits" { depends_on = [module.m.role] }
		resource "terraform_data" "reads" { input = module.m.role.role }

		resource "terraform_data" "first" {}
		resource "terraform_data" "overridden" { depends_on = [terraform_data.first] }
		resource "terraform_data" "behind_slashes" {}`,
	"override.tf": `
		resource "terraform_data" "overridden" { depends_on = [] }
		module "passed" { providers = {} }`,
	"main.tf.json":   `{"resource": {"terraform_data": {"slashes": {"input": {"//": "${terraform_data.behind_slashes.id}"}}}}}`,
	"passed/main.tf": `resource "null_resource" "r" {}`,
	"m/main.tf": `
		variable "in" {}
		resource "terraform_data" "role" {}
		resource "terraform_data" "app" { input = var.in }
		output "role" { value = terraform_data.role.id }`,
}

func TestWhatBothEnginesPlanIsPlanned(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, oddities)
		w.Run("init")
		targets := setOf(t, "null_resource.aliased", "module.passed", "terraform_data.waits", "terraform_data.reads", "terraform_data.overridden", "terraform_data.slashes")
		result, err := runnerFor(t, w).Plan(t.Context(), runner.Request{Targets: targets, Verify: true})
		require.NoError(t, err)
		require.Equal(t, 9, result.Parity.Compared())
	})
}

func TestAValueThatSpellsTheRedactedTextIsVerified(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "tofu", enginetest.Files{"main.tf": `resource "terraform_data" "note" { input = "(sensitive value)" }`})
	result, err := runnerFor(t, w).Plan(t.Context(), runner.Request{Targets: setOf(t, "terraform_data.note"), Verify: true})
	require.NoError(t, err)
	require.Equal(t, 1, result.Parity.Compared())
}

// OpenTofu does not find a provider that only a template calls.
func TestATemplateCallsAProviderFunction(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "terraform", enginetest.Files{
		"t.tftpl": `${provider::time::rfc3339_parse("2020-01-01T00:00:00Z").year}`,
		"main.tf": `
			terraform {
			  required_providers {
			    time = { source = "hashicorp/time" }
			  }
			}
			locals { text = file("t.tftpl") }
			resource "terraform_data" "file" { input = templatefile("${path.module}/t.tftpl", {}) }
			resource "terraform_data" "string" { input = templatestring(local.text, {}) }`,
	})
	w.Run("init")
	for _, address := range []string{"terraform_data.file", "terraform_data.string"} {
		_, err := runnerFor(t, w).Plan(t.Context(), runner.Request{Targets: setOf(t, address)})
		require.NoError(t, err, address)
	}
}
