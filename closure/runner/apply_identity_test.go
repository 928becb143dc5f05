package runner_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
)

func localBackend(settings string) string {
	return "terraform {\nbackend \"local\" {\n" + settings + "\n}\n}\n"
}

// keepResult leaves the result of an apply of terraform_data.a uncommitted, and returns its run.
func (rig *applyRig) keepResult(request runner.Request) lifecycle.ID {
	rig.t.Helper()
	result, err := rig.runnerAt(runner.Applied, rig.releaseAll).Apply(rig.t.Context(), request, applyConfirmed)
	require.ErrorIs(rig.t, err, diag.RecoveryNeeded)
	return result.Run.ID
}

func TestAChangedLocalBackendNeedsInit(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, localBackend(`path = "dev.tfstate"`)+applyData("a"))
		rig.Run("init")
		for _, changed := range []string{`path = "prod.tfstate"`, ""} {
			rig.configure(localBackend(changed) + applyData("a"))
			_, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
			require.ErrorIs(t, err, diag.NotInitialized, changed)
		}
		assert.NoFileExists(t, rig.Path("dev.tfstate"))

		rig.Run("init", "-reconfigure", "-backend-config=path=given.tfstate")
		rig.apply(applyTo("terraform_data.a"))
		assert.Contains(t, string(rig.Read("given.tfstate")), "terraform_data")
	})
}

func TestNoNameCommitsIntoAnotherState(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", localBackend("")+applyData("a")+applyData("b"))
	use := func(name string) { rig.Run("init", "-reconfigure", "-backend-config=path="+name+".tfstate") }
	use("staging")
	spec := rig.save(applyTo("terraform_data.b"))
	kept := rig.keepResult(applyTo("terraform_data.a"))

	use("prod")
	_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.ErrorIs(t, err, diag.WrongState)
	require.ErrorIs(t, err, diag.StaleSpec)
	_, err = rig.runner().Recover(t.Context(), runner.RecoverOptions{OnConflict: state.KeepResult, AcceptSurprises: true})
	require.ErrorIs(t, err, diag.WrongState)
	assert.ErrorContains(t, err, "staging.tfstate")
	assert.ErrorContains(t, err, "Discard set to "+string(kept))
	assert.Empty(t, rig.inventory())

	use("staging")
	rig.recover(runner.RecoverOptions{})
	_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.NoError(t, err)
	rig.settled()
}

func TestAKeptResultMovesWithItsCheckout(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a"))
	rig.keepResult(applyTo("terraform_data.a"))
	moved := rig.Dir + "-moved"
	require.NoError(t, os.Rename(rig.Dir, moved))
	rig.Dir, rig.options.Dir = moved, moved
	rig.recover(runner.RecoverOptions{})
	rig.settled()
}

func TestAnAddressFromTheEnvironmentCounts(t *testing.T) {
	t.Parallel()
	var network, billing applyServer
	rig := applyRigFor(t, "terraform", "terraform {\nbackend \"http\" {}\n}\n"+applyData("a"))
	rig.options.Workspace.Name = ""
	use := func(server *applyServer, path string) string {
		listening := httptest.NewServer(server)
		t.Cleanup(listening.Close)
		rig.options.Env = []string{"TF_HTTP_ADDRESS=" + listening.URL + path}
		name, err := rig.runner().WorkspaceName()
		require.NoError(t, err)
		return name
	}
	use(&network, "/network")
	initialise := rig.Command("init")
	initialise.Env = append(initialise.Env, rig.options.Env...)
	require.NoError(t, initialise.Run())
	spec := rig.save(applyTo("terraform_data.a"))
	assert.Equal(t, "http:network/default", spec.Workspace)

	assert.Equal(t, "http:billing/default", use(&billing, "/billing"))
	assert.Equal(t, spec.Workspace, use(&billing, "/network"), "on another server")
	_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.ErrorIs(t, err, diag.WrongState)
	billing.set(func() { assert.Nil(t, billing.state) })
}

func TestInitDuringAnApplyKeepsTheResult(t *testing.T) {
	t.Parallel()
	var first, second applyServer
	original := first.backend(t, true) + applyData("a")
	rig := applyRigFor(t, "tofu", original)
	use := func(config string) {
		rig.configure(config)
		rig.Run("init", "-reconfigure")
	}
	use(original)
	switchOver := func() { use(second.backend(t, true) + applyData("a")) }
	_, err := rig.runnerAt(runner.Applied, switchOver).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.WrongState)
	second.set(func() { assert.Nil(t, second.state) })

	use(original)
	rig.recover(runner.RecoverOptions{})
	rig.settled()
}

func TestOneAddressMayLeadToAnotherState(t *testing.T) {
	t.Parallel()
	var server applyServer
	rig := applyRigFor(t, "terraform", server.backend(t, true)+applyData("a")+applyData("b"))
	rig.Run("init")
	rig.Run("apply", "-auto-approve", "-target=terraform_data.b")
	kept := rig.keepResult(applyTo("terraform_data.a"))

	var staging []byte
	production := []byte(`{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"production"}`)
	server.set(func() { staging, server.state = server.state, production })
	_, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{OnConflict: state.KeepResult})
	require.ErrorIs(t, err, diag.WrongState)
	require.ErrorContains(t, err, "Discard set to "+string(kept))

	server.set(func() { server.state = staging })
	rig.recover(runner.RecoverOptions{})
	rig.settled()
}

func TestRecoveryNamesTheResultsOfOtherWorkspaces(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a"))
	rig.options.Env = []string{"TF_WORKSPACE=dev"}
	rig.keepResult(applyTo("terraform_data.a"))

	rig.options.Env = nil
	_, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{})
	require.ErrorContains(t, err, "Runner.Recover in the workspace dev")
	assert.Empty(t, rig.inventory())
	rig.options.Env = []string{"TF_WORKSPACE=dev"}
	rig.recover(runner.RecoverOptions{})
	assert.Equal(t, []string{"terraform_data.a"}, rig.inventory())
}

func TestEveryKeptResultCanBeSettled(t *testing.T) {
	t.Parallel()
	for damaged, settle := range map[string]func(lifecycle.ID) runner.RecoverOptions{
		"terraform.tfstate": func(lifecycle.ID) runner.RecoverOptions { return runner.RecoverOptions{OnConflict: state.KeepLatest} },
		"journal.json":      func(id lifecycle.ID) runner.RecoverOptions { return runner.RecoverOptions{Discard: id} },
	} {
		t.Run(damaged, func(t *testing.T) {
			t.Parallel()
			rig := applyRigAfter(t, "terraform", applyData("a"), applyData("a", "input = 1"))
			before := rig.Read("terraform.tfstate")
			id := rig.keepResult(applyTo("terraform_data.a"))
			rig.touch(".tfclosure/applies/" + string(id) + "/" + damaged)
			_, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{})
			require.ErrorContains(t, err, "Discard set to "+string(id))

			result := rig.recover(settle(id))
			assert.False(t, result.Committed)
			assert.Equal(t, diag.ResultDiscarded, result.Diagnostics[0].Code)
			assert.Equal(t, before, rig.Read("terraform.tfstate"))
			assert.FileExists(t, rig.Path(".tfclosure/discarded/"+string(id)+"/base.tfstate"))
			rig.apply(applyTo("terraform_data.a"))
			rig.settled()
		})
	}
}

func TestAResultOfTheFirstReleaseStaysOutOfAnotherState(t *testing.T) {
	rig := applySampleRig(t)
	require.NoError(t, os.CopyFS(rig.Path(".tfclosure/applies/sample"), os.DirFS("testdata/journal")))
	rig.edit("terraform.tfstate", `"lineage": "`, `"lineage": "another-`)
	_, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{OnConflict: state.KeepResult})
	require.ErrorIs(t, err, diag.WrongState)
}

func TestADetachedHeadIsNoBranch(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a"))
	rig.Commit()
	onBranch := rig.save(applyTo())
	require.NoError(t, exec.Command("git", "-C", rig.Dir, "checkout", "--quiet", "--detach").Run())
	first := rig.save(applyTo())
	rig.Commit()
	rig.save(applyTo())
	for _, spec := range []*closure.Spec{onBranch, first} {
		run, err := rig.ledger.Run(t.Context(), lifecycle.ID(spec.Run))
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Planned, run.Status, "the plan of another commit does not supersede it")
	}
}
