package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// Each condition fails for one value of var.wrong, or for the size 9.
var guarded = enginetest.Files{
	"main.tf": `
variable "wrong" { default = "" }
variable "size" { default = 1 }
variable "network" {
  default = "10.0.0.0/8"
  validation {
    condition     = can(cidrhost(var.network, 0))
    error_message = "root variable"
  }
}
resource "terraform_data" "db" {
  count = 2
  input = var.size
}
resource "terraform_data" "guard" {
  for_each = toset(["a", "b"])
  lifecycle {
    precondition {
      condition     = var.wrong != "guard ${each.key}"
      error_message = "guard ${each.key}"
    }
  }
}
resource "terraform_data" "reader" {
  count = 2
  input = terraform_data.db[count.index].input
  lifecycle {
    precondition {
      condition     = terraform_data.db[count.index].input != "9"
      error_message = "reader"
    }
  }
}
output "checked" {
  value = true
  precondition {
    condition     = var.wrong != "output"
    error_message = "output"
  }
}
module "m" {
  source   = "./m"
  for_each = toset(["x", "y"])
  fine     = var.wrong != "module ${each.key}"
}`,
	"m/main.tf": `
variable "fine" {
  validation {
    condition     = var.fine
    error_message = "module"
  }
}`,
}

func TestConditionsOutsideTheSliceStopAPlan(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, guarded)
		request := runner.Request{Targets: setOf(t, "terraform_data.db[1]")}
		for setting, message := range map[string]string{
			"network=x": "root variable", "wrong=guard b": "guard b", "wrong=output": "output", "wrong=module y": "module", "size=9": "reader",
		} {
			name, value, _ := strings.Cut(setting, "=")
			request.Vars = []runner.Var{{Name: name, Value: value}}
			result, err := planWith(t, w, runner.Options{}, request)
			require.ErrorContains(t, err, message, setting)
			assert.Nil(t, result.Plan)
		}

		request.Vars = []runner.Var{{Name: "size", Value: "2"}}
		result, err := planWith(t, w, runner.Options{}, request)
		require.NoError(t, err)
		assert.Equal(t, "[terraform_data.db[1]]", fmt.Sprint(slices.Collect(result.Scope.Write().Union(result.Scope.Read()).All())))

		nothing := runner.Request{Options: closure.Options{AllowMissing: true}, Vars: []runner.Var{{Name: "wrong", Value: "guard a"}}}
		_, err = planWith(t, w, runner.Options{}, nothing)
		require.ErrorContains(t, err, "guard a")

		request.Destroy, request.Vars = true, nothing.Vars
		_, err = planWith(t, w, runner.Options{}, request)
		require.NoError(t, err, "a full destroy only warns of a precondition")
		request.Vars = []runner.Var{{Name: "wrong", Value: "module x"}}
		_, err = planWith(t, w, runner.Options{}, request)
		require.ErrorContains(t, err, "module")
	})
}

// The engines validate a module that has no instance, and fail a destroy on an output that needs no variable to be false.
func TestConditionsThatOnlyValidationSeesStopAPlan(t *testing.T) {
	const db = `resource "terraform_data" "db" {}` + "\n"
	const call = `module "m" {
  source = "./m"
  count  = 0
  fine   = false
}`
	const output = `output "checked" {
  value = true
  precondition {
    condition     = terraform.workspace == "other"
    error_message = "output"
  }
}`
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": db + call, "m/main.tf": guarded["m/main.tf"]})
	w.Run("get")
	request := runner.Request{Targets: setOf(t, "terraform_data.db")}
	_, err := planWith(t, w, runner.Options{}, request)
	require.ErrorContains(t, err, "Invalid value for variable")

	w.Write(enginetest.Files{"main.tf": db + output})
	request.Destroy = true
	_, err = planWith(t, w, runner.Options{}, request)
	require.ErrorContains(t, err, "precondition failed")
}
