// Package engine runs terraform or tofu.
package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os/exec"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/foreground"
	"github.com/tfclosure/tfclosure/internal/host/timing"
)

// Engine is a program, and the surroundings in which it runs.
type Engine struct {
	Path     string
	OpenTofu bool
	// StartDir is where the process starts, and so the value of path.cwd.
	StartDir string
	Dir      string // where it works
	Env      []string
	// IsWrapper says that the program is not known to be the engine itself, and so may lead to the stand-in.
	IsWrapper bool
	// NotFound says why the engine cannot be run, and is what each command then fails with.
	NotFound error
	// StandIn is set where the caller stands in for the engine.
	StandIn *StandIn
}

// Name returns terraform or tofu.
func (e Engine) Name() string {
	if e.OpenTofu {
		return "tofu"
	}
	return "terraform"
}

// In returns the engine working in dir, with more environment.
func (e Engine) In(dir string, env ...string) Engine {
	e.Dir, e.Env = dir, slices.Concat(e.Env, env)
	return e
}

// Version asks the engine for its version.
func (e Engine) Version(ctx context.Context) (string, error) {
	out, err := e.Output(ctx, "version", "-json")
	if err != nil {
		return "", err
	}
	var answer struct {
		Version string `json:"terraform_version"`
	}
	if json.Unmarshal(out, &answer) != nil || answer.Version == "" {
		return "", diag.Errorf(diag.EngineError, "%s does not tell its version", e.Path)
	}
	return answer.Version, nil
}

// AtLeast reports whether a version, or a prerelease of it, is minimum or later.
func AtLeast(actual, minimum string) bool {
	parsed, err := version.NewVersion(actual)
	return err == nil && parsed.Core().GreaterThanOrEqual(version.Must(version.NewVersion(minimum)))
}

func (e Engine) command(ctx context.Context, args []string) *exec.Cmd {
	writes := slices.Contains([]string{"apply", "state push", "untaint"}, subcommand(args))
	start := cmp.Or(e.StartDir, e.Dir)
	if e.Dir != start {
		args = append([]string{"-chdir=" + e.Dir}, args...)
	}
	cmd := exec.CommandContext(ctx, e.Path, args...)
	cmd.Dir = start
	cmd.Env = e.Environ()
	// One interrupt stops an engine gracefully; a second, or a kill, loses state.
	detach(cmd, writes)
	return cmd
}

// steps say what each command is run for.
var steps = map[string]string{
	"plan": "planning", "show": "reading the plan", "apply": "applying", "init": "initialising", "version": "asking the engine's version",
	"state pull": "reading the state", "state push": "writing the state", "workspace list": "checking the backend",
	"untaint": "checking the state's lock", "force-unlock": "releasing the state's lock",
}

// start begins a command, and returns what waits for its end.
func (e Engine) start(ctx context.Context, cmd *exec.Cmd, args []string) (wait func() error, err error) {
	if e.NotFound != nil {
		return nil, e.NotFound
	}
	stop := timing.Measure(ctx, cmp.Or(steps[subcommand(args)], "running the engine"))
	if err := cmd.Start(); err != nil {
		return nil, e.failure(ctx, args, err, "")
	}
	foreground.Share(cmd.Process.Pid)
	return func() error {
		defer stop()
		defer foreground.Settle()
		return cmd.Wait()
	}, nil
}

func subcommand(args []string) string {
	if len(args) > 1 && (args[0] == "state" || args[0] == "workspace") {
		return args[0] + " " + args[1]
	}
	return args[0]
}

// Output runs a command and returns its standard output, which may hold secrets.
// No command is given standard input, as some wrappers do not pass it on.
func (e Engine) Output(ctx context.Context, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := e.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	wait, err := e.start(ctx, cmd, args)
	if err != nil {
		return nil, err
	}
	if err := wait(); err != nil {
		return nil, e.failure(ctx, args, err, stderr.String())
	}
	if reportsError(stderr.String()) {
		return nil, e.failure(ctx, args, errWentOn, stderr.String())
	}
	return stdout.Bytes(), nil
}
