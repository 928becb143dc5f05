package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// openTerminal returns both ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = terminal.Close()
		_ = keyboard.Close()
	})
	return keyboard, terminal
}

func TestACredentialHelperCanAskOnTheTerminal(t *testing.T) {
	u := newOperator(t, `
data "external" "code" { program = ["sh", "-c", "read code </dev/tty; echo '{\"code\":\"'$code'\"}'"] }
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "read code </dev/tty; echo ${data.external.code.result.code} $code >answers" }
}`)
	u.Run("init")
	keyboard, terminal := openTerminal(t)
	cmd, stdout := u.process("apply", "--target=terraform_data.a", "--confirm-scope")
	cmd.ExtraFiles = []*os.File{terminal}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	require.NoError(t, cmd.Start())
	_, err := keyboard.WriteString("planning\napplying\n")
	require.NoError(t, err)
	require.NoError(t, cmd.Wait(), "%s", stdout)
	assert.Equal(t, "planning applying\n", string(u.Read("answers")))
}

func TestTheNextRunRemovesWhatAKilledPlanHasLeft(t *testing.T) {
	u := newOperator(t, "")
	u.Write(enginetest.Files{"main.tf": fmt.Sprintf(`data "external" "slow" { program = ["sh", "-c", "touch %s; sleep 60"] }`, u.Path("started"))})
	u.Run("init")
	temporary := t.TempDir()
	start := func(args ...string) *exec.Cmd {
		cmd, _ := u.process(args...)
		cmd.Env = append(cmd.Env, "TMPDIR="+temporary)
		require.NoError(t, cmd.Start())
		return cmd
	}
	left := func() []string {
		names, err := filepath.Glob(filepath.Join(temporary, "tfclosure-scratch-*"))
		require.NoError(t, err)
		return names
	}
	killed := start("plan", "--target=data.external.slow")
	u.await("started")
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())
	require.NotEmpty(t, left())
	// The engine may still be writing its last words there.
	require.Eventually(t, func() bool { return start("state", "recover").Wait() == nil && len(left()) == 0 }, time.Minute, 50*time.Millisecond)
}
