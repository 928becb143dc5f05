// Package runner plans and applies a closure through a real engine.
//
// A [Runner] stands for one initialised root module in one workspace. To plan,
// it writes a private copy that holds only the closure's blocks and their
// state, and runs terraform or tofu there. To apply, it reserves the scope in a
// ledger, applies the saved plan, and merges the result into the latest state.
package runner

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"time"

	"github.com/tfclosure/tfclosure/closure"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
)

// Options configure a [Runner]. The zero value works in the current directory.
type Options struct {
	// Dir is the root module.
	Dir string
	// StartDir is where the engine is taken to be started, and so the value of
	// path.cwd. Empty means Dir. Set it to mirror terraform -chdir.
	StartDir string
	// Home is the directory in which .tfclosure is kept, with the proofs and any uncommitted result.
	// Empty means Dir. Set it if Dir does not last, and give each root module its own.
	Home string
	// Engine is terraform, tofu or a path. Empty picks the one that wrote the
	// lock file, or OpenTofu where the root module needs it, and otherwise the first on PATH.
	Engine string
	// Env is added to the process's environment. TF_VAR_*, TF_WORKSPACE and TF_DATA_DIR work as in the engine.
	Env []string
	// Vars are given to every call, before a request's own. OpenTofu needs
	// them to reach a backend that reads variables, even to list or move.
	Vars []Var
	// Stdin is what the variable file "-" reads. Like any pipe, it is read once for all calls.
	Stdin io.Reader

	// Ledger records runs and holds reservations. Plans work without one; saving and applying do not.
	Ledger *ledger.Ledger
	// LocalProofs keeps proofs in .tfclosure/cache, as without a ledger. Set it if the ledger is not shared.
	LocalProofs bool
	// Workspace holds the rules for runs. If its Name is empty, one is derived from where the state lives.
	Workspace lifecycle.Workspace
	// Holder says who is running, in the errors that others get. Empty is user@host and the process.
	Holder string
	// LockTimeout is how long an apply waits for the state's own lock. Zero is five minutes.
	LockTimeout time.Duration
	// Rescue, if set, is started when this process dies during an apply. It should be a program
	// that calls [Runner.Recover]. Without it, the state stays locked until somebody does.
	Rescue *exec.Cmd

	// Parallelism is the engine's limit on concurrent operations. Zero leaves it to TF_CLI_ARGS, or to the engine.
	Parallelism int

	// NoCache parses every file, instead of keeping summaries and proofs in .tfclosure/cache,
	// and leaves alone the user's cache of providers' checksums and schemas.
	NoCache bool
	// NoRelay turns off the relay, by which the runner starts the providers of a scoped plan or apply, and shows the engine
	// only the types that the slice needs. The plan is the same without it, and slower with a large provider.
	NoRelay bool
	// Progress, if set, is called for each step and each line of the engine's log, one call at a time.
	Progress func(Event)

	// progressPause is the least time between two writes of an apply's progress. Zero leaves it to the backend.
	progressPause time.Duration
	// pieceSize forces sweeps, in pieces of this size.
	pieceSize int
	heldStandIn
}

type heldStandIn = opaque.Box[engine.StandIn]

// Runner is safe for concurrent use. It reads the configuration and the state afresh for each call.
type Runner struct {
	options   Options
	workspace *workspace.Workspace
	journals  journal.Shelf
	keys      *keyring
}

// New checks the directory and finds the engine.
func New(ctx context.Context, options Options) (*Runner, error) {
	w, err := workspace.Open(ctx, workspace.Options{
		Dir: options.Dir, StartDir: options.StartDir, Home: options.Home, Engine: options.Engine, Env: options.Env, StandIn: opaque.Unwrap[engine.StandIn](&options),
		Parallelism: options.Parallelism, Stdin: options.Stdin, LockTimeout: options.LockTimeout, NoCache: options.NoCache, NoRelay: options.NoRelay,
	})
	if err != nil {
		return nil, err
	}
	scratch.Sweep()
	if options.Holder == "" {
		options.Holder = defaultHolder()
	}
	return &Runner{options: options, workspace: w, journals: journal.Shelf{Home: w.Home}, keys: newKeyring()}, nil
}

func defaultHolder() string {
	name := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"))
	if name == "" {
		if current, err := user.Current(); err == nil {
			name = current.Username
		}
	}
	host, _ := os.Hostname()
	return name + "@" + host + " (pid " + strconv.Itoa(os.Getpid()) + ")"
}

// Config returns the configuration as the engine reads it. It reads no state.
func (r *Runner) Config(ctx context.Context) (*tfconfig.Config, error) {
	return withinModule(ctx, r, r.given(nil), func(ctx context.Context, run *run) (*tfconfig.Config, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		tree, err := run.setup.Config()
		if err != nil {
			return nil, err
		}
		return opaque.Wrap[tfconfig.Config](tree), nil
	})
}

// State returns the latest state, which is nil if there is none yet.
func (r *Runner) State(ctx context.Context) (*state.State, error) {
	return within(ctx, r, r.given(nil), func(ctx context.Context, run *run) (*state.State, error) {
		in, err := run.setup.Inputs(ctx)
		return in.State, err
	})
}

// Origin names the root module and the engine's workspace, for report.Report.
func (r *Runner) Origin() closure.Origin { return r.workspace.Origin(nil) }

// WorkspaceName returns the name under which the ledger keeps this state's runs
// and reservations. Unless the options give one, it says where the state lives,
// so that every checkout of one workspace arrives at the same name.
func (r *Runner) WorkspaceName() (string, error) {
	location, err := r.workspace.Locate()
	if err != nil {
		return r.options.Workspace.Name, err
	}
	return cmp.Or(r.options.Workspace.Name, location.Name), nil
}
