package converge

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
)

// session is a root module that has been initialised for one check.
type session struct {
	options Options
	engine  engine.Engine
	runner  *runner.Runner
	// litter lists the files that the engine will make, and that were not there before.
	litter []string
	lock   *os.File
}

const lockFile = ".tfclosure-converge.lock"

func initialise(ctx context.Context, dir string, options Options) (*session, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := refuseStreams(dir, options.Vars); err != nil {
		return nil, err
	}
	env := slices.Concat(os.Environ(), options.Env)
	found, err := engine.Find(ctx, engine.Likely(options.Engine, dir, env)...)
	if err != nil {
		return nil, err
	}
	s := &session{options: options, engine: found.In(dir, env...)}
	s.lock, err = filelock.TryOpen(filepath.Join(dir, lockFile))
	if errors.Is(err, filelock.ErrHeld) {
		return nil, diag.Errorf(diag.Usage, "another check is running in %s, and each would destroy the other's objects", dir).
			WithFix("give each test a copy of the directory")
	}
	if err != nil {
		return nil, err
	}
	for _, name := range []string{".terraform", config.LockFile, "terraform.tfstate", "terraform.tfstate.backup"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			s.litter = append(s.litter, filepath.Join(dir, name))
		}
	}
	_, err = s.engine.Output(ctx, append([]string{"init", "-no-color"}, s.variables()...)...)
	if err == nil {
		s.runner, err = runner.New(ctx, runner.Options{Dir: dir, Engine: found.Path, Env: options.Env, Vars: options.Vars, NoCache: true})
	}
	if err != nil {
		s.tidy()
		return nil, err
	}
	return s, nil
}

// refuseStreams refuses a variable file that the second of the engine's commands would find empty.
func refuseStreams(dir string, vars []runner.Var) error {
	for _, v := range vars {
		path := v.File
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); v.File != "" && (err != nil || !info.Mode().IsRegular()) {
			return diag.Errorf(diag.Usage, "the variable file %s is missing, or is not a regular file", v.File)
		}
	}
	return nil
}

func (s *session) variables() []string {
	var args []string
	for _, v := range s.options.Vars {
		if v.File != "" {
			args = append(args, "-var-file="+v.File)
		} else {
			args = append(args, "-var="+v.Name+"="+v.Value)
		}
	}
	return args
}

// engineDoes runs one of the engine's own commands, whose errors lose the secrets that a plan knows of.
func (s *session) engineDoes(ctx context.Context, args ...string) error {
	_, err := s.engine.Stream(ctx, func(string) {}, slices.Concat(args, []string{"-json"}, s.variables())...)
	if err == nil {
		return nil
	}
	planned, _ := s.runner.Plan(context.WithoutCancel(ctx), runner.Request{All: true, NoRefresh: true})
	failures := diag.From(err)
	for i, d := range failures {
		if planned.Plan == nil {
			failures[i] = diag.Errorf(d.Code, "the engine's %s has failed", args[0]).At(d.Range)
			continue
		}
		failures[i] = diag.Errorf(d.Code, "%s", planned.Plan.RedactText(d.Summary)).WithDetail(planned.Plan.RedactText(d.Detail)).At(d.Range)
	}
	return failures.Err()
}

func (s *session) destroy(ctx context.Context) error {
	err := s.engineDoes(ctx, "destroy", "-auto-approve")
	if err == nil {
		return nil
	}
	s.litter = nil
	return errors.Join(err, diag.Errorf(diag.ApplyIncomplete, "the test's objects are not all destroyed, and their state is kept").
		WithFix("run %s destroy in %s", s.engine.Name(), s.engine.Dir))
}

func (s *session) tidy() {
	for _, path := range s.litter {
		_ = os.RemoveAll(path) // it holds no object any more
	}
	_ = os.Remove(s.lock.Name())
	_ = s.lock.Close()
}
