// Package workspace knows one initialised root module: its engine, its
// variables, its backend, and which state that is.
//
// A [Workspace] holds what stays the same from run to run. A [Setup] holds
// what one run has read of it, so that all its steps see the same.
package workspace

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// Options are those of runner.Options that concern the workspace.
type Options struct {
	Dir         string
	StartDir    string
	Home        string
	Engine      string
	Env         []string
	Stdin       io.Reader
	LockTimeout time.Duration
	Parallelism int
	NoCache     bool
	NoRelay     bool
	StandIn     *engine.StandIn
}

// Workspace is a root module in one of the engine's workspaces. It is safe for concurrent use.
type Workspace struct {
	Root    string // absolute, and without symbolic links
	Home    string // absolute; it holds .tfclosure
	DataDir string // relative to Root where it can be
	Name    string // of the engine's workspace
	// Engine need not have been found. Scopes and graphs of a local state do without.
	Engine engine.Engine
	// NoRelay leaves the providers to the engine. NoProviderCache keeps the relay from the user's cache.
	NoRelay, NoProviderCache bool

	options Options
	streams *streams
}

// Open checks the directory and finds the engine.
func Open(ctx context.Context, options Options) (*Workspace, error) {
	dir, dirErr := filepath.Abs(options.Dir)
	root, rootErr := filepath.EvalSymlinks(dir)
	start, startErr := filepath.Abs(cmp.Or(options.StartDir, dir))
	home, homeErr := filepath.Abs(cmp.Or(options.Home, root))
	err := cmp.Or(dirErr, rootErr, startErr, homeErr)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidConfig, "cannot use the directory: %w", err)
	}
	w := &Workspace{Root: root, Home: home, NoRelay: options.NoRelay, NoProviderCache: options.NoCache, options: options}
	w.streams = &streams{content: map[string]string{}}
	env := slices.Concat(os.Environ(), options.Env)
	names := engine.Likely(options.Engine, root, env)
	w.Engine, err = engine.Find(ctx, names...)
	if err != nil && options.Engine != "" {
		return nil, err
	}
	if err != nil {
		w.Engine = engine.Engine{NotFound: err, OpenTofu: names[0] == "tofu"} // the files are still read as that engine would
	}
	w.Engine.StartDir = start
	w.Engine.Dir = dir
	w.Engine.Env = env
	w.Engine.StandIn = options.StandIn

	w.DataDir = w.relative(cmp.Or(w.Getenv("TF_DATA_DIR"), ".terraform"))
	w.Name, err = w.selected()
	if err != nil {
		return nil, err
	}
	if _, err := w.inherit(Plan); err != nil {
		return nil, err
	}
	return w, nil
}

// Preferring returns the workspace with the engine of that name, unless the
// options have chosen one, or it is not installed.
func (w *Workspace) Preferring(ctx context.Context, name string) *Workspace {
	isKnown := name == "terraform" || name == "tofu"
	if w.options.Engine != "" || !isKnown || name == w.Engine.Name() {
		return w
	}
	found, err := engine.Find(ctx, name)
	if err != nil {
		return w
	}
	other := *w
	other.Engine.Path, other.Engine.OpenTofu, other.Engine.NotFound = found.Path, found.OpenTofu, nil
	return &other
}

// WithEnv returns the workspace with more environment for its engine.
func (w *Workspace) WithEnv(env []string) *Workspace {
	other := *w
	other.Engine = w.Engine.In(w.Engine.Dir, env...)
	other.options.Env = slices.Concat(w.options.Env, env)
	return &other
}

func (w *Workspace) selected() (string, error) {
	recorded, _ := infile.Read(w.Path(w.DataDir, "environment"), hclsafe.MaxBytes) // absent in the default workspace
	name := cmp.Or(w.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(recorded)), stateid.DefaultWorkspace)
	if !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) {
		return "", diag.Errorf(diag.Usage, "%q is not a valid workspace name", name)
	}
	return name, nil
}

// ProofsDir returns where in the cache the proofs are, or "" if there is to be no cache.
func (w *Workspace) ProofsDir() string {
	if w.options.NoCache {
		return ""
	}
	return filepath.Join(private.HomePath(w.Home), "cache", "proofs", w.Name)
}

// Getenv reads the engine's environment.
func (w *Workspace) Getenv(name string) string { return w.Engine.Getenv(name) }

// Path resolves a name as the engine does in the root module.
func (w *Workspace) Path(name string, more ...string) string {
	name = filepath.FromSlash(name)
	if !filepath.IsAbs(name) {
		name = filepath.Join(w.Root, name)
	}
	return filepath.Join(append([]string{name}, more...)...)
}

// relative is the inverse of Path, with forward slashes.
func (w *Workspace) relative(name string) string {
	if filepath.IsAbs(name) {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
			name = filepath.Join(dir, filepath.Base(name))
		}
		if relative, err := filepath.Rel(w.Root, name); err == nil {
			name = relative
		}
	}
	return filepath.ToSlash(name)
}
