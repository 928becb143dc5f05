package runner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
	"github.com/tfclosure/tfclosure/target"
)

func TestAScopedPlanFiresTheTriggersThatItUsesUp(t *testing.T) {
	const config = `
resource "terraform_data" "server" { input = "small" }
resource "terraform_data" "user" { input = terraform_data.server.id }
resource "terraform_data" "first" {
  lifecycle { replace_triggered_by = [terraform_data.server.output] }
}
resource "terraform_data" "second" {
  lifecycle { replace_triggered_by = [terraform_data.first] }
}
resource "terraform_data" "quiet" {
  lifecycle { replace_triggered_by = [terraform_data.server.id] }
}`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": config})
		w.Write(enginetest.Files{"main.tf": strings.Replace(config, "small", "large", 1)})
		result := verified(t, w, "terraform_data.user")
		want := map[string]string{"terraform_data.server": "update", "terraform_data.first": "delete,create", "terraform_data.second": "delete,create"}
		assert.Equal(t, want, scenario.Observe(result.Plan).Changes)
		assert.False(t, result.Scope.Covers(target.MustParse("terraform_data.quiet")))
	})
}

func TestTheInheritedOrderIsOnRecordAfterAScopedApply(t *testing.T) {
	const config = `
resource "terraform_data" "group" { input = "VERSION" }
resource "terraform_data" "other" {}
resource "terraform_data" "server" {
  input = [terraform_data.group.id]
  lifecycle { create_before_destroy = true }
}`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": config})
		r := runnerFor(t, w)
		for _, step := range []struct{ old, new, target, heir string }{
			{"VERSION", "two", "terraform_data.group", "terraform_data.group"},
			{"group.id", "other.id", "terraform_data.server", "terraform_data.other"},
		} {
			w.Write(enginetest.Files{"main.tf": strings.Replace(config, step.old, step.new, 1)})
			_, err := r.Apply(t.Context(), runner.Request{Targets: setOf(t, step.target)}, runner.ApplyOptions{Confirm: true})
			require.NoError(t, err)
			objects := slices.Collect(stateAt(t, w.Path("terraform.tfstate")).Objects(target.MustParse(step.heir)))
			require.Len(t, objects, 1)
			assert.True(t, objects[0].CreateBeforeDestroy(), step.heir)
		}
	})
}
