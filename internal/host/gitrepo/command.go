package gitrepo

import (
	"context"
	"os/exec"
)

// Command returns a git command that is ready to start in dir, and that never asks for a password.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0")
	return cmd
}
