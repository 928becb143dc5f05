package enginetest

import (
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Commit commits all files, in a repository that starts one level above the root module.
func (w *Workspace) Commit() {
	w.T.Helper()
	for _, args := range [][]string{{"init", "--quiet", "--template="}, {"add", "--all", "--force"}, {"commit", "--quiet", "--allow-empty", "--message=test"}} {
		cmd := exec.Command(Need(w.T, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
		cmd.Dir = filepath.Dir(w.Dir)
		out, err := cmd.CombinedOutput()
		require.NoError(w.T, err, "%s", out)
	}
}
