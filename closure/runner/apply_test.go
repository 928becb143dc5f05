package runner_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func TestNoOpApplyWritesNothing(t *testing.T) {
	t.Parallel()
	rig := applyRigAfter(t, "terraform", applyData("a"), applyData("a")+applyData("b"))
	before, err := os.Stat(rig.Path("terraform.tfstate"))
	require.NoError(t, err)
	for _, options := range []runner.ApplyOptions{{}, applyConfirmed} {
		result, err := rig.runnerAt(runner.Reserved, func() { t.Error("it has reserved") }).Apply(t.Context(), applyTo("terraform_data.a"), options)
		require.NoError(t, err)
		assert.False(t, result.Committed)
	}
	after, err := os.Stat(rig.Path("terraform.tfstate"))
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()))
	assert.NoFileExists(t, rig.Path("terraform.tfstate.backup"))
}

func TestConflictingApplyIsRefusedOrWaits(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a", applyPauses("a"))+applyData("b", "input = terraform_data.a.id"))
	rig.options.Holder = "the first"
	first := applyInBackground(t, rig.runner(), applyTo("terraform_data.a"), applyConfirmed)
	rig.await("a.started")

	rig.options.Holder = "the second"
	_, err := rig.runner().Apply(t.Context(), applyTo(), runner.ApplyOptions{Confirm: true, Wait: 50 * time.Millisecond})
	require.ErrorIs(t, err, diag.ReservationConflict)
	assert.ErrorContains(t, err, "terraform_data.a is reserved by the first")

	// Its first plan creates a too, so it must plan again after the wait.
	second, err := rig.runnerAt(runner.Waiting, func() { rig.touch("a.go") }).
		Apply(t.Context(), applyTo("terraform_data.b"), runner.ApplyOptions{Confirm: true, Wait: time.Minute})
	require.NoError(t, err)
	assert.Len(t, second.Run.Changes.Changes, 1)
	_, err = first()
	require.NoError(t, err)
	rig.settled()
}

func TestLostLeaseCannotCommit(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a")+applyData("b"))
	var later *ledger.Lease
	result, err := rig.runnerAt(runner.Applied, func() {
		rig.releaseAll()
		var err error
		later, err = rig.ledger.Acquire(t.Context(), ledger.LeaseRequest{Workspace: "test", Reservation: target.Reservation{Write: applyTo("terraform_data.a").Targets}})
		require.NoError(t, err)
	}).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.LeaseLost)
	assert.Equal(t, lifecycle.Failed, result.Run.Status)
	assert.NoFileExists(t, rig.Path("terraform.tfstate"))

	_, err = rig.runner().Recover(t.Context(), runner.RecoverOptions{})
	require.ErrorIs(t, err, diag.ReservationConflict)
	require.NoError(t, later.Release(t.Context()))

	// The result stops the runs that touch it, and the others are told.
	_, err = rig.runner().Plan(t.Context(), applyTo("terraform_data.a"))
	require.ErrorIs(t, err, diag.RecoveryNeeded)
	assert.Equal(t, diag.RecoveryNeeded, rig.apply(applyTo("terraform_data.b")).Diagnostics[0].Code)

	assert.Equal(t, lifecycle.Applied, rig.recover(runner.RecoverOptions{}).Run.Status)
	rig.settled()
}

func TestGuardRefusesAnUnsafePlan(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a")+applyData("b", "input = terraform_data.a.id"))
	request := applyTo("terraform_data.b")
	request.Unsafe = true
	result, err := rig.runner().Apply(t.Context(), request, applyConfirmed)
	require.ErrorIs(t, err, diag.SurpriseWrite)
	assert.ErrorContains(t, err, "add terraform_data.a in Request.Targets")
	assert.False(t, result.Run.Claimed)
	assert.NoFileExists(t, rig.Path("terraform.tfstate"))
}

func TestGuardRefusesASurpriseInTheResult(t *testing.T) {
	t.Parallel()
	read := applyData("read", `input = "planned"`)
	rig := applyRigAfter(t, "terraform", read, read+applyData("a", "triggers_replace = terraform_data.read.id"))
	// No engine does this on request, so the test changes what it has written.
	_, err := rig.runnerAt(runner.Applied, func() {
		applies, err := os.ReadDir(rig.Path(".tfclosure/applies"))
		require.NoError(t, err)
		rig.edit(".tfclosure/applies/"+applies[0].Name()+"/terraform.tfstate", "planned", "surprise")
	}).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.SurpriseWrite)
	assert.ErrorContains(t, err, "terraform_data.read")
	_, err = rig.runner().Recover(t.Context(), runner.RecoverOptions{})
	require.ErrorIs(t, err, diag.SurpriseWrite)
	assert.NotContains(t, string(rig.Read("terraform.tfstate")), "surprise")

	rig.recover(runner.RecoverOptions{AcceptSurprises: true})
	assert.Equal(t, []string{"terraform_data.a", "terraform_data.read"}, rig.inventory())
	assert.Contains(t, string(rig.Read("terraform.tfstate")), "surprise")
}

func TestOnlyTheWriteSetIsRefreshedInTheState(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		name := `resource "random_string" "name" { length = 8 }`
		rig := applyRigOn(t, enginetest.New(t, engine, enginetest.Files{"name.tf": name, "main.tf": `
			resource "local_file" "file" {
			  filename = "${path.module}/out/file.txt"
			  content  = random_string.name.id
			}`}))
		rig.Run("init")
		rig.Run("apply", "-auto-approve", "-target=random_string.name")
		// Every refresh upgrades this object to the provider's schema.
		old := regexp.MustCompile(`"numeric": ?true,`).ReplaceAll(rig.Read("terraform.tfstate"), nil)
		rig.Write(enginetest.Files{"terraform.tfstate": regexp.MustCompile(`"schema_version": ?\d`).ReplaceAllString(string(old), `"schema_version": 1`)})
		before := rig.object("random_string.name").Fingerprint()

		result := rig.apply(applyTo("local_file.file"))
		assert.Equal(t, "random_string.name", result.Scope.Read().String())
		assert.FileExists(t, rig.Path("out/file.txt"), "a provider's files land in the real tree")
		assert.Equal(t, before, rig.object("random_string.name").Fingerprint())

		request := applyTo("local_file.file")
		request.RefreshOnly = true
		require.NoError(t, os.Remove(rig.Path("out/file.txt")))
		_, err := rig.runner().Apply(t.Context(), request, runner.ApplyOptions{})
		require.ErrorIs(t, err, diag.NotConfirmed)
		assert.True(t, rig.apply(request).Committed)
		assert.Equal(t, []string{"random_string.name"}, rig.inventory())
		assert.Equal(t, before, rig.object("random_string.name").Fingerprint())

		rig.Run("apply", "-auto-approve", "-refresh-only")
		assert.NotEqual(t, before, rig.object("random_string.name").Fingerprint(), "the engine's own refresh changes it")
	})
}

func TestConflictOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, keep := range []state.Resolution{state.KeepResult, state.KeepLatest} {
		t.Run(string(keep), func(t *testing.T) {
			t.Parallel()
			rig := applyRigFor(t, "terraform", applyData("a", applyMade)+applyData("b"))
			var theirs []byte
			kept, err := rig.runnerAt(runner.Applied, func() {
				rig.Run("apply", "-auto-approve", "-lock=false", "-replace=terraform_data.a", "-target=terraform_data.a")
				theirs = rig.Read("terraform.tfstate")
			}).Apply(t.Context(), applyTo(), applyConfirmed)
			require.ErrorIs(t, err, diag.StateConflict)
			assert.ErrorContains(t, err, "terraform_data.a")
			assert.Equal(t, theirs, rig.Read("terraform.tfstate"))

			before := rig.object("terraform_data.a").Fingerprint()
			givenUp := rig.recover(runner.RecoverOptions{OnConflict: keep}).Diagnostics[0]
			orphan := strings.Fields(string(rig.Read("made")))[0]
			if keep == state.KeepResult {
				orphan = strings.Fields(string(rig.Read("made")))[1]
			}
			assert.Equal(t, `terraform_data.a has the ID "`+orphan+`"`, givenUp.Detail)
			assert.Contains(t, string(rig.Read(".tfclosure/discarded/"+string(kept.Run.ID)+"/given-up.tfstate")), orphan)
			assert.Equal(t, keep == state.KeepLatest, before == rig.object("terraform_data.a").Fingerprint())
			rig.settled()
		})
	}
}

func TestFailedApplyCommitsWhatCompleted(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, applyData("done")+
			applyData("fails", "input = terraform_data.done.id", applyRuns("test -e mended"))+applyData("never", "input = terraform_data.fails.id"))
		result, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.never"), applyConfirmed)
		require.ErrorIs(t, err, diag.ApplyIncomplete)
		assert.True(t, result.Committed)
		assert.Equal(t, lifecycle.Failed, result.Run.Status)
		assert.Equal(t, []string{"terraform_data.fails", "terraform_data.never"}, applyNames(result.Remaining))
		assert.True(t, rig.object("terraform_data.fails").Tainted())
		inventory, err := rig.ledger.Inventory(t.Context(), "test")
		require.NoError(t, err)
		assert.Equal(t, []string{"terraform_data.done", "terraform_data.fails"}, applyNames(inventory.Addresses))

		rig.touch("mended")
		retried, err := rig.runner().Retry(t.Context(), result.Run.ID)
		require.NoError(t, err)
		assert.Equal(t, 2, retried.Run.Attempt)
		_, err = rig.runner().ApplyRun(t.Context(), retried.Run.ID, applyConfirmed)
		require.NoError(t, err)
		rig.settled()
	})
}

func TestMoveCancelsThePlansThatItSpoils(t *testing.T) {
	t.Parallel()
	rig := applyRigAfter(t, "terraform", applyData("a"), applyData("a", "input = 1"))
	spec := rig.save(applyTo("terraform_data.a"))
	operation, err := rig.runner().Move(t.Context(), target.MustParse("terraform_data.a"), target.MustParse("terraform_data.b"), runner.MoveOptions{})
	require.NoError(t, err)
	assert.Equal(t, []lifecycle.ID{lifecycle.ID(spec.Run)}, operation.Canceled)
	_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.ErrorIs(t, err, diag.StaleSpec)
	rig.configure(applyData("b"))
	rig.settled()
}
