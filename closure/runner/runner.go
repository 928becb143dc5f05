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
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/engine"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Options configure a [Runner]. The zero value works in the current directory.
type Options struct {
	// Dir is the root module.
	Dir string
	// StartDir is where the engine is taken to be started, and so the value of
	// path.cwd. Empty means Dir. Set it to mirror terraform -chdir.
	StartDir string
	// Engine is terraform, tofu or a path. Empty picks the one that wrote the
	// lock file or can read the files, and otherwise the first on PATH.
	Engine string
	// Env is added to the process's environment. TF_VAR_*, TF_WORKSPACE and TF_DATA_DIR work as in the engine.
	Env []string

	// Ledger records runs and holds reservations. Plans work without one; saving and applying do not.
	Ledger *ledger.Ledger
	// Workspace holds the rules for runs. If its Name is empty, one is derived from where the state lives.
	Workspace lifecycle.Workspace
	// Holder says who is running, in the errors that others get. Empty is user@host and the process.
	Holder string
	// LockTimeout is how long a commit waits for the state's own lock. Zero is five minutes.
	LockTimeout time.Duration

	// NoCache parses every file, instead of keeping summaries in .tfclosure/cache.
	NoCache bool
	// Progress, if set, is called for each step and each line of the engine's log.
	Progress func(Event)
}

// Var is one -var or, if File is set, one -var-file. Of several, the last wins.
type Var struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	File  string `json:"file,omitempty"` // relative to the root module
}

// String never shows the value.
func (v Var) String() string { return cmp.Or(v.File, v.Name) }

// GoString is String, so that %#v shows no value either.
func (v Var) GoString() string { return v.String() }

func (v Var) argument() string {
	if v.File != "" {
		return "-var-file=" + v.File
	}
	return "-var=" + v.Name + "=" + v.Value
}

// Step is a stage of the work. Later releases may add steps.
type Step string

// The steps, in the order of an apply.
const (
	Planning  Step = "planning"
	Verifying Step = "verifying"
	Waiting   Step = "waiting"
	Reserved  Step = "reserved"
	Claimed   Step = "claimed"
	Applying  Step = "applying"
	Applied   Step = "applied" // the engine has ended; nothing is committed yet
	Merging   Step = "merging"
	Committed Step = "committed"
	Recorded  Step = "recorded"
	Released  Step = "released"
	Log       Step = "log" // a line from the engine or a hook
)

// Event is a report of progress.
type Event struct {
	Step    Step
	Message string
}

// Runner is safe for concurrent use. It reads the configuration and the state afresh for each call.
type Runner struct {
	options   Options
	engine    engine.Engine
	noEngine  error  // why there is none; scopes and graphs of local state need none
	root      string // without symbolic links
	dataDir   string // relative to root where it can be
	workspace string // the engine's

	inheritedVars []Var
	parallelism   []string
	warnings      diag.List

	home   string                 // where unfinished applies are kept, if not in the root module
	loaded func() (inputs, error) // the inputs of the run in hand, if they load ahead
	runLog io.Writer              // the log of the run in hand
}

// New checks the directory and finds the engine.
func New(ctx context.Context, options Options) (*Runner, error) {
	r := &Runner{options: options}
	dir, err := filepath.Abs(options.Dir)
	if err == nil {
		r.root, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, diag.Errorf(diag.InvalidConfig, "cannot use the directory: %w", err)
	}
	start, err := filepath.Abs(cmp.Or(options.StartDir, dir))
	if err != nil {
		return nil, err
	}
	if options.Engine != "" {
		if r.engine, err = engine.Find(ctx, options.Engine); err != nil {
			return nil, err
		}
	} else {
		names := r.likelyEngines()
		if r.engine, r.noEngine = engine.Find(ctx, names...); r.noEngine != nil {
			r.engine.OpenTofu = names[0] == "tofu"
		}
	}
	r.engine.StartDir, r.engine.Dir, r.engine.Env = start, dir, slices.Concat(os.Environ(), options.Env)
	r.dataDir = r.relative(cmp.Or(r.getenv("TF_DATA_DIR"), ".terraform"))
	selected, _ := os.ReadFile(r.path(r.dataDir, "environment")) // absent in the default workspace
	r.workspace = cmp.Or(r.getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default")
	if !filepath.IsLocal(r.workspace) || strings.ContainsAny(r.workspace, `/\`) {
		return nil, diag.Errorf(diag.Usage, "%q is not a valid workspace name", r.workspace)
	}
	if r.options.Holder == "" {
		r.options.Holder = defaultHolder()
	}
	return r, r.inheritArguments()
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

func (r *Runner) likelyEngines() []string {
	lock, _ := os.ReadFile(r.path(config.LockFile))
	entries, _ := os.ReadDir(r.root)
	if strings.Contains(string(lock), "opentofu") || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tofu")
	}) && !strings.Contains(string(lock), "terraform.io") {
		return []string{"tofu", "terraform"}
	}
	return []string{"terraform", "tofu"}
}

func (r *Runner) getenv(name string) string {
	for _, entry := range slices.Backward(r.engine.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// path resolves a name as the engine does in the root module.
func (r *Runner) path(name string, more ...string) string {
	if name = filepath.FromSlash(name); !filepath.IsAbs(name) {
		name = filepath.Join(r.root, name)
	}
	return filepath.Join(append([]string{name}, more...)...)
}

// relative is the inverse of path, with forward slashes.
func (r *Runner) relative(name string) string {
	if filepath.IsAbs(name) {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
			name = filepath.Join(dir, filepath.Base(name))
		}
		if relative, err := filepath.Rel(r.root, name); err == nil {
			name = relative
		}
	}
	return filepath.ToSlash(name)
}

// inheritArguments keeps the variables in TF_CLI_ARGS. Other options there
// could add targets or change the mode behind the closure's back.
func (r *Runner) inheritArguments() error {
	for _, variable := range []string{"TF_CLI_ARGS_plan", "TF_CLI_ARGS"} {
		words, err := shellwords.Parse(r.getenv(variable))
		if err != nil {
			return diag.Errorf(diag.Usage, "%s cannot be split into arguments: %w", variable, err)
		}
		for i := 0; i < len(words); i++ {
			flag, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
			if !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				i++
				value = words[i]
			}
			switch flag {
			case "var":
				name, value, _ := strings.Cut(value, "=")
				r.inheritedVars = append(r.inheritedVars, Var{Name: name, Value: value})
			case "var-file":
				r.inheritedVars = append(r.inheritedVars, Var{File: value})
			case "parallelism":
				r.parallelism = []string{"-parallelism=" + value}
			case "no-color", "input", "compact-warnings", "lock", "lock-timeout":
			default:
				r.warnings = append(r.warnings, diag.Warningf(diag.Usage, "-%s in %s is ignored", flag, variable).WithFix("pass tfclosure's own flag"))
			}
		}
	}
	return nil
}

func (r *Runner) progress(step Step, message string) {
	if r.options.Progress != nil {
		r.options.Progress(Event{step, message})
	}
	if r.runLog != nil {
		_, _ = io.WriteString(r.runLog, message+"\n") // it only fails once the run has ended
	}
}

func (r *Runner) log(line string) { r.progress(Log, line) }

// loggingTo returns a runner whose progress also goes to a run's log.
func (r *Runner) loggingTo(log io.Writer) *Runner {
	logging := *r
	logging.runLog = log
	return &logging
}
