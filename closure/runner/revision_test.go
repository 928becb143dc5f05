package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func oursAndTheirs(ours, theirs int) enginetest.Files {
	return enginetest.Files{"main.tf": fmt.Sprintf(`
resource "terraform_data" "ours" { input = %d }
resource "terraform_data" "theirs" { input = %d }`, ours, theirs)}
}

// scopeSince returns the write set of the changes since a revision, and the warnings by code.
func scopeSince(t *testing.T, w *enginetest.Workspace, revision string) (string, map[diag.Code]string) {
	t.Helper()
	r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: w.Engine})
	require.NoError(t, err)
	result, err := r.Scope(t.Context(), runner.Request{ChangedSince: revision})
	require.NoError(t, err)
	warnings := map[diag.Code]string{}
	for _, d := range result.Diagnostics {
		if d.Severity == diag.Warning {
			warnings[d.Code] = d.Error()
		}
	}
	return result.Scope.Write().String(), warnings
}

func TestChangedOnABranchThatIsBehind(t *testing.T) {
	w := enginetest.New(t, "tofu", oursAndTheirs(1, 1))
	w.Commit()
	w.Git("checkout", "--quiet", "-b", "trunk")
	w.Write(oursAndTheirs(1, 2))
	w.Commit()
	w.Run("apply", "-auto-approve")
	w.Git("checkout", "--quiet", "-b", "topic", "trunk~")
	w.Write(oursAndTheirs(2, 1))
	w.Git("commit", "--quiet", "--all", "--message=ours")

	for revision, want := range map[string]string{
		"trunk":        "terraform_data.ours, terraform_data.theirs",
		"trunk...":     "terraform_data.ours",
		"trunk...HEAD": "terraform_data.ours",
	} {
		write, warnings := scopeSince(t, w, revision)
		assert.Equal(t, want, write, revision)
		assert.Equal(t, revision == "trunk", strings.Contains(warnings[diag.BranchBehind], "behind trunk,"), revision)
	}

	write, warnings := scopeSince(t, w, "trunk~")
	assert.Equal(t, "terraform_data.ours", write)
	assert.Empty(t, warnings)

	w.Write(oursAndTheirs(2, 3))
	_, err := runnerFor(t, w).Plan(t.Context(), runner.Request{ChangedSince: "trunk..."})
	assert.ErrorIs(t, err, diag.BranchBehind, "both have edited it")
}

func TestChangedInADirectoryThatGitDoesNotTrack(t *testing.T) {
	w := enginetest.New(t, "tofu", enginetest.Files{"../.gitignore": "root\n"})
	w.Commit()
	w.Write(oursAndTheirs(1, 1))

	write, warnings := scopeSince(t, w, "HEAD")
	assert.Equal(t, "terraform_data.ours, terraform_data.theirs", write)
	assert.Contains(t, warnings[diag.NotTracked], "git does not track root")

	w.Git("add", "--force", "root/main.tf")
	_, warnings = scopeSince(t, w, "HEAD")
	assert.Empty(t, warnings, "a new root module is no mistake")
}
