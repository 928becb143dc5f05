package runner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// These tests show, with the engine alone, the faults that the random workspaces allow for.

func TestOpenTofuDropsAnInheritedRecord(t *testing.T) {
	t.Parallel()
	dependent := applyData("b", "depends_on = [terraform_data.a]", "lifecycle { create_before_destroy = true }")
	rig := applyRigAfter(t, "tofu", applyData("a", "count = 1", "input = 1")+dependent, applyData("a", "count = 2", "input = 2")+dependent)
	require.True(t, rig.object("terraform_data.a[0]").CreateBeforeDestroy())
	updated, created := "terraform_data.a[0]", "terraform_data.a[1]"
	rig.Run("apply", "-auto-approve")
	for _, address := range []string{updated, created} {
		require.False(t, rig.object(address).CreateBeforeDestroy(), "if it is kept now, losesInheritedRecord can go")
	}
	rig.Run("apply", "-auto-approve")
	for _, address := range []string{updated, created} {
		require.True(t, rig.object(address).CreateBeforeDestroy(), "the next apply mends it")
	}
}

func TestOpenTofuDropsADependency(t *testing.T) {
	t.Parallel()
	const call = `module "m" {
  source = "./m"
  count  = 2
  a      = %s[count.index]
  b      = %s[count.index]
}`
	const deferred = `
data "terraform_remote_state" "d" {
  count    = 1
  backend  = "local"
  config   = { path = "other.json" }
  defaults = { v = terraform_data.a[0].output }
}
`
	rig := applyRigFor(t, "tofu", fmt.Sprintf(call, "[0, 0]", "[0, 0]"))
	rig.Write(enginetest.Files{
		"other.json": `{"version": 4, "serial": 1, "lineage": "other"}`,
		"m/main.tf": "variable \"a\" {}\nvariable \"b\" {}\n" + deferred + applyData("behind") +
			applyData("a", "count = 1", "input = [var.a, terraform_data.behind.id]") +
			applyData("of_resource", "input = [var.b, terraform_data.a[0].id]") +
			applyData("of_data", "input = [var.b, data.terraform_remote_state.d[0].outputs.v]"),
	})
	rig.Run("get")
	rig.Run("apply", "-auto-approve")
	recorded := func() []int {
		return []int{
			len(rig.object("module.m[1].terraform_data.of_resource").Dependencies()),
			len(rig.object("module.m[1].terraform_data.of_data").Dependencies()),
		}
	}
	require.Equal(t, []int{2, 3}, recorded())

	rig.configure(fmt.Sprintf(call, "[1, 0]", "[0, 1]")) // what they refer to changes only in the other module instance
	rig.Run("apply", "-auto-approve")
	require.Equal(t, []int{0, 0}, recorded(), "if they are kept now, losesDependency can go")
	rig.Run("apply", "-auto-approve")
	require.Equal(t, []int{2, 3}, recorded(), "the next apply mends them")
}

func TestTheEnginesKeepARemovedDependency(t *testing.T) {
	t.Parallel()
	others := applyData("formerly") + applyData("a", "input = 1", "triggers_replace = %d")
	const reads = "input = terraform_data.a.output" // unknown while a is replaced, and then the same
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigAfter(t, engine,
			fmt.Sprintf(others, 1)+applyData("user", reads, "depends_on = [terraform_data.formerly]"),
			fmt.Sprintf(others, 2)+applyData("user", reads))
		rig.Run("apply", "-auto-approve")
		require.Len(t, rig.object("terraform_data.user").Dependencies(), 2, "if it is dropped now, keepsRemovedDependency can go")
		rig.Run("apply", "-auto-approve")
		require.Len(t, rig.object("terraform_data.user").Dependencies(), 1, "the next apply mends it")
	})
}
