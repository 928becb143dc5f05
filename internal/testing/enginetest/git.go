package enginetest

import (
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Commit commits all files, in a repository that starts one level above the root module.
func (w *Workspace) Commit() {
	w.T.Helper()
	w.Git("init", "--quiet", "--template=")
	w.Git("add", "--all", "--force")
	w.Git("commit", "--quiet", "--allow-empty", "--message=test")
}

// Git runs git one level above the root module.
func (w *Workspace) Git(args ...string) {
	w.T.Helper()
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	cmd := exec.Command(Need(w.T, "git"), append(settings, args...)...)
	cmd.Dir = filepath.Dir(w.Dir)
	out, err := cmd.CombinedOutput()
	require.NoError(w.T, err, "%s", out)
}
