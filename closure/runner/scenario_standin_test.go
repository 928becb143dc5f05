package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
	"github.com/tfclosure/tfclosure/plan"
)

func buildStandIn(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "tfclosure-engine")
	out, err := exec.Command(enginetest.Need(t, "go"), "build", "-o", program, "../../cmd/tfclosure-engine").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}

// standInsPlan returns what the stand-in's show -json prints for a scenario.
func standInsPlan(t *testing.T, program string, w *enginetest.Workspace, s scenario.Scenario) *plan.Plan {
	home := t.TempDir()
	run := func(args ...string) []byte {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Stderr = w.Dir, t.Output()
		cmd.Env = append(os.Environ(), "TFCLOSURE_ENGINE="+w.Engine, "TFCLOSURE_HOME="+home, "TFCLOSURE_PENDING=1")
		out, err := cmd.Output()
		require.NoError(t, err)
		return out
	}
	file := filepath.Join(home, "plan")
	args := []string{"plan", "-input=false", "-out=" + file}
	for option, addresses := range map[string][]string{"-target=": s.Targets, "-exclude=": s.Excludes, "-replace=": s.Replace} {
		for _, address := range addresses {
			args = append(args, option+address)
		}
	}
	for name, value := range s.Vars {
		args = append(args, "-var="+name+"="+value)
	}
	if s.Destroy {
		args = append(args, "-destroy")
	}
	run(args...)
	shown, err := plan.Parse(run("show", "-json", file))
	require.NoError(t, err)
	return shown
}
