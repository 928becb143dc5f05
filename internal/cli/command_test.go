package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// isCommand is for the test program when it starts itself by its real name, to rescue an apply.
const isCommand = "TFCLOSURE_TEST_IS_COMMAND"

// Under the name tfclosure, the test program is the command. Under the stand-in's name or an engine's, it is the stand-in.
func TestMain(m *testing.M) {
	if slices.Contains([]string{"tfclosure-engine", "terraform"}, filepath.Base(os.Args[0])) {
		_ = os.Setenv(isCommand, "1")
		os.Exit(StandIn())
	}
	if filepath.Base(os.Args[0]) == "tfclosure" || os.Getenv(isCommand) != "" {
		_ = os.Setenv(isCommand, "1")
		os.Exit(Main())
	}
	for _, name := range []string{"TFCLOSURE_ENGINE", "TFCLOSURE_HOME", "TFCLOSURE_LEDGER", "TFCLOSURE_PENDING", "TFCLOSURE_WORKSPACE_NAME"} {
		_ = os.Unsetenv(name)
	}
	os.Exit(m.Run())
}

// document is the JSON contract, as a script would read it.
type document struct {
	FormatVersion string `json:"format_version"`
	Changes       []struct {
		Address string
		Actions []string
	}
	Scope       struct{ Write, Read, Validation []string }
	Why         map[string]struct{ Cause string }
	Reservation struct{ Write, Read []string }
	Command     string
	Committed   bool
	Errored     bool
	Remaining   []struct{ Address string }
	Run         lifecycle.Run
	Runs        []lifecycle.Run
	Log         string
	Drift       []struct{ Address string }
	DriftReport json.RawMessage `json:"drift_report"`
	Inventory   []string
	Leases      []struct{ ID, Holder string }
	Operations  []struct{ Kind string }
	Pruned      int
	Parity      json.RawMessage
	Diagnostics diag.List
}

func (d document) codes(severity diag.Severity) (codes []diag.Code) {
	for _, diagnostic := range d.Diagnostics {
		if diagnostic.Severity == severity {
			codes = append(codes, diagnostic.Code)
		}
	}
	return codes
}

// operator runs the command in a workspace.
type operator struct {
	*enginetest.Workspace
	t     *testing.T
	stdin string
}

func newOperator(t *testing.T, config string) *operator {
	t.Parallel()
	return &operator{Workspace: enginetest.New(t, "terraform", enginetest.Files{"main.tf": config}), t: t}
}

func (u *operator) call(status int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, log bytes.Buffer
	got := run(u.t.Context(), append([]string{"--chdir", u.Dir}, args...), strings.NewReader(u.stdin), &out, &log)
	require.Equal(u.t, status, got, "%v\n%s\n%s", args, &out, &log)
	return out.String(), log.String()
}

func (u *operator) text(status int, args ...string) string {
	u.t.Helper()
	stdout, stderr := u.call(status, args...)
	return stdout + stderr
}

func (u *operator) json(status int, args ...string) document {
	u.t.Helper()
	stdout, _ := u.call(status, append(args, "--json")...)
	return decode(u.t, stdout)
}

// decode requires exactly one document.
func decode(t *testing.T, text string) (d document) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &d), text)
	require.Equal(t, "1.0", d.FormatVersion)
	return d
}

// shell prepares a shell command, for which the command is on PATH.
func (u *operator) shell(script string, args ...string) *exec.Cmd {
	program, err := os.Executable()
	require.NoError(u.t, err)
	bin := u.t.TempDir()
	require.NoError(u.t, os.Symlink(program, filepath.Join(bin, "tfclosure")))
	require.NoError(u.t, os.Symlink(program, filepath.Join(bin, "tfclosure-engine")))
	cmd := exec.Command(enginetest.Need(u.t, "sh"), append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir = u.Dir
	cmd.Env = append(cmd.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd
}

// process prepares the command as a process of its own.
func (u *operator) process(args ...string) (*exec.Cmd, *bytes.Buffer) {
	var stdout bytes.Buffer
	cmd := u.shell(`exec tfclosure --json "$@"`, args...)
	cmd.Stdout = &stdout
	return cmd, &stdout
}

func (u *operator) await(name string) {
	u.t.Helper()
	require.Eventually(u.t, func() bool {
		_, err := os.Stat(u.Path(name))
		return err == nil
	}, 2*time.Minute, 10*time.Millisecond, "%s has not appeared", name)
}
