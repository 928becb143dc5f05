package runner_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// The samples in testdata are of each stored format, in the version that ends their name, or else the first. Later releases must go on opening them.

func applySample(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

func applySampleRig(t *testing.T) *applyRig {
	t.Parallel()
	rig := applyRigFor(t, "terraform", string(applySample(t, "main.tf")))
	rig.Write(enginetest.Files{"terraform.tfstate": string(applySample(t, "terraform.tfstate"))})
	return rig
}

func TestSampleOfAStoredPlan(t *testing.T) {
	rig := applySampleRig(t)
	spec, err := closure.ReadSpec(bytes.NewReader(applySample(t, "spec.json")))
	require.NoError(t, err)
	open := func(stored []byte) (*runner.Result, error) {
		job, err := rig.ledger.Begin(t.Context(), rig.options.Workspace, lifecycle.Request{}, nil)
		require.NoError(t, err)
		run, err := job.Planned(t.Context(), lifecycle.Outcome{Changes: spec.Changes}, stored)
		require.NoError(t, err)
		return rig.runner().ApplyRun(t.Context(), run.ID, applyConfirmed)
	}
	sample := applySample(t, "stored-plan.json.gz")
	_, err = open(sample[:len(sample)/2])
	require.ErrorIs(t, err, diag.InvalidSpec)

	result, err := open(sample)
	require.NotNil(t, result.Spec, err)
	assert.Equal(t, freshness.Of(spec).Fingerprints, freshness.Of(result.Spec).Fingerprints)
	assert.Equal(t, spec.Changes.Changes, result.Plan.Summary().Changes)
	if !errors.Is(err, diag.StaleSpec) { // only the engine version that made a plan can apply it
		require.NoError(t, err)
		rig.settled("-var=size=3")
	}
}

// Both were planned with a gate of one approval, so the first has a stored plan of version 2.
func TestSampleOfABundle(t *testing.T) {
	for _, name := range []string{"sample.bundle", "sample-4.bundle"} {
		t.Run(name, func(t *testing.T) { applySampleBundle(t, name) })
	}
}

func applySampleBundle(t *testing.T, name string) {
	rig := applySampleRig(t)
	bundle, err := runner.ReadBundle(bytes.NewReader(applySample(t, name)))
	require.NoError(t, err)
	assert.Equal(t, "terraform_data.a", bundle.Spec().Write.String())
	assert.Equal(t, 1, bundle.Gate().Approvals)
	assert.Equal(t, bundle.Spec().Changes.Changes, bundle.Plan().Summary().Changes)

	r, err := runner.New(t.Context(), runner.Options{Dir: rig.Dir, Engine: "terraform", Ledger: rig.ledger})
	require.NoError(t, err)
	waiting, err := r.ApplyBundle(t.Context(), bundle, applyConfirmed)
	if errors.Is(err, diag.StaleSpec) { // only the engine version that made a plan can apply it
		require.ErrorContains(t, err, "it was made by")
		return
	}
	require.ErrorIs(t, err, diag.NeedsApproval)
	_, err = rig.ledger.Approve(t.Context(), waiting.Run.ID, "someone")
	require.NoError(t, err)
	_, err = r.ApplyBundle(t.Context(), bundle, applyConfirmed)
	require.NoError(t, err)
	rig.settled("-var=size=3")
}

func TestADamagedBundleIsRefused(t *testing.T) {
	sample := applySample(t, "sample.bundle")
	for i := 0; i < len(sample); i += 1 + i/40 {
		flipped := bytes.Clone(sample)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, sample[:i]} {
			_, err := runner.ReadBundle(bytes.NewReader(damaged))
			require.ErrorIs(t, err, diag.InvalidSpec, "at byte %d", i)
		}
	}
	_, err := runner.ReadBundle(bytes.NewReader(bytes.Replace(sample, []byte("bundle 1"), []byte("bundle 2"), 1)))
	assert.ErrorContains(t, err, "upgrade tfclosure")
}

func TestSampleOfAStoredRequest(t *testing.T) {
	rig := applySampleRig(t)
	retry := func(stored []byte) (*runner.Result, error) {
		job, err := rig.ledger.Begin(t.Context(), rig.options.Workspace, lifecycle.Request{}, stored)
		require.NoError(t, err)
		require.NoError(t, job.Fail(t.Context(), "to be retried"))
		return rig.runner().Retry(t.Context(), job.Run().ID)
	}
	sample := applySample(t, "stored-request.json")
	result, err := retry(sample)
	require.NoError(t, err)
	assert.Equal(t, "terraform_data.a", result.Spec.Targets.String())
	for _, name := range []string{"stored-request-2.json", "stored-request-3.json"} {
		result, err = retry(applySample(t, name))
		require.NoError(t, err)
		assert.Equal(t, "terraform_data.a", result.Spec.Write.String())
		assert.Equal(t, 1, result.Gate.Approvals)
	}
	_, err = retry(bytes.Replace(sample, []byte(`"format_version":1`), []byte(`"format_version":99`), 1))
	assert.ErrorContains(t, err, "upgrade tfclosure")
}

func TestSampleOfAJournal(t *testing.T) {
	for name, version := range map[string]string{"journal": "1", "journal-3": "3"} {
		t.Run(name, func(t *testing.T) {
			rig := applySampleRig(t)
			require.NoError(t, os.CopyFS(rig.Path(".tfclosure/applies/sample"), os.DirFS("testdata/"+name)))
			undo := rig.edit(".tfclosure/applies/sample/journal.json", `"format_version": `+version+",", `"format_version": 99,`)
			_, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{})
			require.ErrorContains(t, err, "upgrade tfclosure")
			undo()
			assert.Empty(t, rig.recover(runner.RecoverOptions{}).Remaining)
			rig.settled("-var=size=3")
		})
	}
}
