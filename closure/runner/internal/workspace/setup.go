package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/background"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/state"
)

// Setup is a workspace as one run sees it.
type Setup struct {
	*Workspace
	// Vars are the run's -var and -var-file options, the strongest last.
	Vars []Var
	// Parallelism is the engine's option, if one was given.
	Parallelism []string
	// Warnings are about options that the run does not follow.
	Warnings diag.List
}

// Setup prepares a run with the given variables.
func (w *Workspace) Setup(vars []Var) *Setup {
	return &Setup{
		Workspace:   w,
		Vars:        slices.Concat(w.inherited.vars, vars),
		Parallelism: w.inherited.parallelism,
		Warnings:    w.inherited.warnings,
	}
}

// Inputs is the configuration and the state at one moment.
type Inputs struct {
	Tree  *config.Tree
	State *state.State // nil if there is none yet
}

// Files returns the file system as the run sees it, and the root module's directory in it.
func (s *Setup) Files() (fsys fs.FS, dir string) {
	top := filepath.VolumeName(s.Root) + string(filepath.Separator)
	return os.DirFS(top), filepath.ToSlash(cmp.Or(s.Root[len(top):], "."))
}

// Config reads the configuration as the engine does.
func (s *Setup) Config() (*config.Tree, error) {
	options := config.Options{OpenTofu: s.Engine.OpenTofu, DataDir: s.DataDir}
	for _, v := range s.Vars {
		if v.File != "" {
			options.VarFiles = append(options.VarFiles, s.relative(v.File))
		}
	}
	if !s.options.NoCache {
		cache := &diskCache{root: s.Root}
		defer cache.sweep()
		options.Cache = cache
	}
	fsys, dir := s.Files()
	return config.Load(fsys, dir, options)
}

// Inputs reads the configuration and the state side by side.
func (s *Setup) Inputs(ctx context.Context) (Inputs, error) {
	reading := background.Start(ctx, s.readStateQuickly)
	defer reading.Abandon()
	tree, err := s.Config()
	if err != nil {
		return Inputs{}, err
	}
	if err := s.CheckBackend(tree); err != nil {
		return Inputs{}, err
	}
	latest, err := reading.Wait()
	if err != nil {
		return Inputs{}, err
	}
	return Inputs{Tree: tree, State: latest}, nil
}
