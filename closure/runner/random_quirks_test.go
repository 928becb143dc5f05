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
		require.False(t, rig.object(address).CreateBeforeDestroy(), "if it is kept now, droppedByTheFullApply can go")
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
	rig := applyRigFor(t, "tofu", fmt.Sprintf(call, "[0, 0]", "[0, 0]"))
	rig.Write(enginetest.Files{"m/main.tf": "variable \"a\" {}\nvariable \"b\" {}\n" +
		applyData("a", "count = 1", "input = var.a") + applyData("b", "input = [var.b, terraform_data.a[0].id]")})
	rig.Run("get")
	rig.Run("apply", "-auto-approve")
	const user = "module.m[1].terraform_data.b"
	require.Len(t, rig.object(user).Dependencies(), 1)

	rig.configure(fmt.Sprintf(call, "[1, 0]", "[0, 1]")) // what it refers to changes only in the other module instance
	rig.Run("apply", "-auto-approve")
	require.Empty(t, rig.object(user).Dependencies(), "if it is kept now, dependencyDroppedByTheFullApply and keepsDeclared can go")
	rig.Run("apply", "-auto-approve")
	require.Len(t, rig.object(user).Dependencies(), 1, "the next apply mends it")
}
