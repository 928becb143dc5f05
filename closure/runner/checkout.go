package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// checkout is an initialised clone.
type checkout struct {
	*Runner
	dir, commit string
}

func (c checkout) remove() { _ = os.RemoveAll(c.dir) }

func (w Worker) prepare(ctx context.Context, branch, commit string, log io.Writer) (c checkout, err error) {
	home, err := filepath.Abs(w.Options.Dir)
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err == nil {
		c.dir, err = os.MkdirTemp(home, "clone-")
	}
	// The name is always the same, because a configuration can read it.
	clone := filepath.Join(c.dir, "repository")
	if err == nil {
		err = os.Mkdir(clone, 0o700)
	}
	if err == nil {
		c.commit, err = gitrepo.Clone(ctx, w.Repository, branch, commit, clone)
	}
	if err != nil {
		return c, err
	}
	fmt.Fprintf(log, "Cloned %s at %s\n", branch, c.commit)

	options := w.Options
	options.Dir, options.StartDir, options.NoCache = filepath.Join(clone, filepath.FromSlash(options.Workspace.Path)), "", true
	options.Vars = slices.Concat(options.Vars, w.Vars)
	for i, hook := range w.Hooks {
		if err := hook(ctx, options.Dir, log); err != nil {
			return c, fmt.Errorf("hook %d failed: %w", i+1, err)
		}
	}
	c.Runner, err = New(ctx, options)
	if err != nil {
		return c, err
	}
	c.journals.Workers = home
	c.workspace.NoProviderCache = w.Options.NoCache // unlike the other cache, this one is not in the clone
	out, err := withinModule(ctx, c.Runner, c.given(nil), func(ctx context.Context, run *run) ([]byte, error) {
		return run.setup.Engine.Output(ctx, slices.Concat([]string{"init", "-no-color"}, run.setup.VariableArguments(), w.InitArgs)...)
	})
	if err != nil {
		return c, err
	}
	fmt.Fprintln(log, strings.TrimSpace(string(out)))
	if location, _ := c.workspace.Locate(); strings.Contains(location.LocalPath, filepath.Base(c.dir)) {
		return c, diag.Errorf(diag.Usage, "the state is inside the clone, and would be deleted with it").
			WithFix("configure a backend, or a local one with an absolute path")
	}
	return c, nil
}

func (w Worker) checkOut(ctx context.Context, run lifecycle.Run, log io.Writer) (checkout, error) {
	c, err := w.prepare(ctx, run.Branch, run.Commit, log)
	if err != nil {
		return c, err
	}
	// What cannot be recovered unattended stops the runs that touch it, with the remedy.
	recovered, err := c.Recover(ctx, RecoverOptions{})
	if err != nil {
		fmt.Fprintf(log, "Not recovered: %s\n", err)
	}
	for _, result := range recovered {
		fmt.Fprintf(log, "Recovered run %s\n", result.Spec.Run)
	}
	return c, nil
}
