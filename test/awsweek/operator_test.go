package awsweek

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/awstest"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const (
	stateBucket = "tfclosure-state"
	region      = "eu-west-1"
	// Every password of the stack starts like this.
	secretPrefix = "dummy-database"
)

// operator has a checkout of the stack, and the built command.
type operator struct {
	*awstest.Cloud
	engine, command, dir string
}

// newOperator applies the stack with the engine alone, and commits it.
func newOperator(t *testing.T) *operator {
	o := &operator{Cloud: awstest.New(t), engine: cmp.Or(os.Getenv("TFCLOSURE_ENGINE"), "terraform")}
	o.command = filepath.Join(t.TempDir(), "tfclosure")
	out, err := exec.Command("go", "build", "-o", o.command, "../../cmd/tfclosure").CombinedOutput()
	require.NoError(t, err, "%s", out)

	repository := t.TempDir()
	require.NoError(t, os.CopyFS(repository, os.DirFS("testdata")))
	o.dir = filepath.Join(repository, "envs", "prod")
	o.write(t, ".gitignore", ".terraform/\n")

	o.Send(t, http.MethodPut, stateBucket, nil, nil)
	o.must(t, o.engine, "init", "-backend-config=bucket="+stateBucket)
	// moto drops the tags that come with a new bucket, so it takes two applies.
	for range 2 {
		o.must(t, o.engine, "apply", "-auto-approve", "-no-color", "-parallelism=30")
	}
	o.must(t, "git", "init", "--quiet", "--template=", repository)
	o.commit(t)
	return o
}

// process is a program that has been started.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	done           chan struct{}
	took           time.Duration
}

func (o *operator) start(t *testing.T, program string, args ...string) *process {
	t.Helper()
	p := &process{cmd: exec.CommandContext(t.Context(), program, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = o.dir, append(o.Environment(), "TFCLOSURE_ENGINE="+o.engine)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(os.Interrupt) }
	began := time.Now()
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // expect judges the status
		p.took = time.Since(began)
		close(p.done)
	}()
	t.Cleanup(func() { <-p.done })
	return p
}

// expect waits for an exit status, and returns the standard output.
func (p *process) expect(t *testing.T, status int) string {
	t.Helper()
	<-p.done
	line := filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
	require.Equal(t, status, p.cmd.ProcessState.ExitCode(), "%s\n%s\n%s", line, &p.stderr, &p.stdout)
	if p.took > time.Second {
		t.Logf("%3.0fs  %s", p.took.Seconds(), line)
	}
	if strings.HasPrefix(line, "tfclosure ") {
		assert.NotContains(t, p.stdout.String()+p.stderr.String(), secretPrefix, "%s prints a secret", line)
	}
	return p.stdout.String()
}

func (o *operator) must(t *testing.T, program string, args ...string) string {
	t.Helper()
	return o.start(t, program, args...).expect(t, 0)
}

// document is the part of the command's JSON that the week looks at.
type document struct {
	Changes []struct {
		Address         string
		Actions         []string
		PreviousAddress string `json:"previous_address"`
	}
	Scope struct{ Write, Read, Validation []string }
	Drift []struct {
		Address    string
		Attributes []struct{ Path string }
	}
	Diagnostics []struct{ Code string }
	Leases      []json.RawMessage
	Committed   bool
}

func (p *process) document(t *testing.T, status int) (d document) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(p.expect(t, status)), &d))
	return d
}

// tfclosure runs the command with --json.
func (o *operator) tfclosure(t *testing.T, status int, args ...string) document {
	t.Helper()
	return o.start(t, o.command, append(args, "--json")...).document(t, status)
}

func (d document) actions() map[string]string {
	actions := map[string]string{}
	for _, change := range d.Changes {
		actions[change.Address] = strings.Join(change.Actions, ",")
	}
	return actions
}

func (d document) codes() (codes []string) {
	for _, diagnostic := range d.Diagnostics {
		codes = append(codes, diagnostic.Code)
	}
	return codes
}

// state pulls the state with the engine alone.
func (o *operator) state(t *testing.T) *state.State {
	t.Helper()
	s, err := state.Parse([]byte(o.must(t, o.engine, "state", "pull")))
	require.NoError(t, err)
	return s
}

// touched returns the managed objects that differ between two states.
func touched(before, after *state.State) (addresses []string) {
	for _, change := range state.Diff(before, after) {
		if address := change.Object.Address; address.Kind() == target.Resource {
			addresses = append(addresses, address.String())
		}
	}
	return addresses
}

func (o *operator) write(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(o.dir, name), []byte(content), 0o644))
}

// edit replaces text that a file has exactly once.
func (o *operator) edit(t *testing.T, name, old, replacement string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(o.dir, name))
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(content), old), "%q in %s", old, name)
	o.write(t, name, strings.Replace(string(content), old, replacement, 1))
}

func (o *operator) commit(t *testing.T) {
	t.Helper()
	o.must(t, "git", "add", "--all")
	o.must(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--allow-empty", "--message=work")
}

const putRetention = "Logs_20140328.PutRetentionPolicy"

// retention returns for how many days a log group keeps its events, or 0 if there is no such group.
func (o *operator) retention(t *testing.T, region, group string) int {
	t.Helper()
	var answer struct {
		LogGroups []struct{ RetentionInDays int }
	}
	body := o.Call(t, region, "logs", "Logs_20140328.DescribeLogGroups", fmt.Sprintf(`{"logGroupNamePrefix": %q}`, group))
	require.NoError(t, json.Unmarshal(body, &answer))
	if len(answer.LogGroups) == 0 {
		return 0
	}
	assert.Len(t, answer.LogGroups, 1)
	return answer.LogGroups[0].RetentionInDays
}
