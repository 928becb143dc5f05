package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/cli/engineargs"
	"github.com/tfclosure/tfclosure/internal/cli/engineui"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// This file decides which command lines the stand-in serves, and hands the others to the engine.

// StandIn runs the command tfclosure-engine, and returns its exit status.
func StandIn() int {
	args := os.Args[1:]
	if len(args) > 0 && args[len(args)-1] == engine.WhoAreYou {
		fmt.Println(engine.StandInAnswer)
		return exitDone
	}
	s := newStandIn(os.Args[0], args)
	if s.isOwnStateCommand() {
		if name := s.namedEngine(); name != "" {
			args = append([]string{"--engine=" + name}, args...)
		}
		return runHere(args)
	}
	err := s.serve()
	s.close()
	if handed, isHanded := errors.AsType[forTheEngine](err); isHanded {
		if handed.reason != nil {
			fmt.Fprintf(s.stderr, "%s: this goes to the engine unscoped: %s\n", engine.StandInName, diag.From(handed.reason)[0].ForCommand(s.ownAdvice).Summary)
		}
		s.status, err = handOver(s.real.Path, args, s.real.Marked(os.Environ()))
	}
	if err != nil {
		s.report(diag.From(err))
		return exitError
	}
	return s.status
}

// standIn is one invocation of the stand-in.
type standIn struct {
	*app
	line engineargs.Line
	ui   *engineui.UI
	real engine.Engine

	heard engine.StandIn
	// beforeApply, if set, is called once it is certain that the engine applies the plan.
	beforeApply func()
}

func newStandIn(program string, args []string) *standIn {
	s := &standIn{app: &app{stdout: os.Stdout, stderr: os.Stderr}, line: engineargs.Parse(args, os.Getenv)}
	s.chdir = s.line.Dir
	s.ui = &engineui.UI{Line: s.line, Stdout: s.stdout, Stderr: s.stderr, Program: strings.TrimSuffix(filepath.Base(program), ".exe")}
	s.ui.Version = func() string {
		version, _ := s.real.Version(context.Background()) // the error that follows says why not
		return version
	}
	return s
}

// forTheEngine says that the command line is the engine's own. It has a reason if that may come as a surprise.
type forTheEngine struct{ reason error }

func (forTheEngine) Error() string { return "the command is for the engine" }

// isOwnStateCommand reports whether this is one of the commands that settle an apply, which the engines do not have.
func (s *standIn) isOwnStateCommand() bool {
	return s.line.Command == "state" && len(s.line.Arguments) > 0 && slices.Contains([]string{"recover", "unlock"}, s.line.Arguments[0])
}

// namedEngine returns the engine that the environment names, or under whose name the stand-in is installed.
func (s *standIn) namedEngine() string {
	name := s.ui.Program
	if !engine.HasEnginesName(name) {
		name = ""
	}
	return cmp.Or(os.Getenv("TFCLOSURE_ENGINE"), name)
}

// findEngine takes the engine that is named, or else the one that has made the bundle, which may be nil.
func (s *standIn) findEngine(bundle *runner.Bundle) (err error) {
	var madeBy string
	switch {
	case bundle != nil && strings.HasPrefix(freshness.Of(bundle.Spec()).Fingerprints.Engine, "tofu "):
		madeBy = "tofu"
	case bundle != nil:
		madeBy = "terraform"
	}
	s.real, err = engine.FindBehind(context.Background(), engine.Likely(cmp.Or(s.namedEngine(), madeBy), s.path("."), os.Environ())...)
	s.engine, s.ui.OpenTofu = s.real.Path, s.real.OpenTofu
	return err
}

func (s *standIn) serve() error {
	bundle, err := s.bundle()
	if err != nil {
		return err
	}
	if err := s.findEngine(bundle); err != nil {
		return err
	}
	switch {
	case bundle != nil && s.line.Unknown != nil:
		return diag.Errorf(diag.Usage, "only tfclosure can read this plan, and it does not take these options: %w", s.line.Unknown)
	case bundle != nil && s.line.Command == "show":
		return s.show(s.begin(), bundle)
	case bundle != nil:
		return s.applyBundle(s.begin(), bundle)
	case engine.IsNested() || !s.isScoped():
		return forTheEngine{}
	}
	request, err := s.request()
	switch {
	case err != nil:
		return forTheEngine{err}
	case s.line.Command == "plan":
		return s.plan(s.begin(), request)
	case s.line.JSON && !s.line.AutoApprove: // the engine refuses that
		return forTheEngine{}
	}
	return s.planAndApply(s.begin(), request)
}

// begin is not for a command of the engine's own, which must inherit the signals as they were.
func (s *standIn) begin() context.Context {
	ctx := begin()
	s.stdin = interruptible{ctx, os.Stdin}
	return ctx
}

// bundle returns the plan that show or apply is given, unless that is the engine's own.
func (s *standIn) bundle() (*runner.Bundle, error) {
	names := s.line.Arguments
	if s.line.Command != "show" && s.line.Command != "apply" || len(names) == 0 || len(names) > 1 && s.line.Unknown == nil {
		return nil, nil
	}
	name := names[len(names)-1]
	if name == "-" || !s.isRegular(name) { // reading a pipe would take its content from the engine
		return nil, nil
	}
	if in, err := s.openInput(name); err == nil && in.isBundle() {
		return runner.ReadBundle(in.Reader)
	}
	return nil, nil
}

func (s *standIn) isScoped() bool {
	l := s.line
	if !slices.Contains([]string{"plan", "apply", "destroy"}, l.Command) || len(l.Arguments) > 0 && l.Unknown == nil || !s.isRootModule() {
		return false
	}
	// To destroy or to refresh everything, no proof is of any use.
	return l.Selects() || (!l.Refresh || l.MinimalRefresh || isSwitchedOn("TFCLOSURE_PENDING")) && !l.Destroy && !l.RefreshOnly
}

func isSwitchedOn(variable string) bool {
	on, _ := strconv.ParseBool(os.Getenv(variable)) // anything else is off
	return on
}

// report prints diagnostics, and those that opening the runner has left.
func (s *standIn) report(list diag.List) {
	s.ui.Diagnostics(reworded(slices.DeleteFunc(slices.Concat(s.out.Diagnostics, list), isOnlyOurs), s.ownAdvice))
}

// isOnlyOurs tells what is about how the plan was found. To a wrapper it would be a warning of the engine's.
func isOnlyOurs(d diag.Diagnostic) bool {
	isNote := d.Severity == diag.Note && slices.Contains([]diag.Code{diag.Widened, diag.FullPlanAdvised, diag.UnseenChanges}, d.Code) // see caveats
	return isNote || d.Severity == diag.Warning && d.Code == diag.PieceFailed                                                         // the plan has that error
}

// ownRemedies are the command's flags that the stand-in has in another form.
var ownRemedies = map[remedy.Setting]string{
	remedy.Engine: "TFCLOSURE_ENGINE", remedy.Targets: "-target", remedy.Replace: "-replace", remedy.Destroy: "-destroy",
	remedy.NoRefresh: "-refresh=false", remedy.RefreshOnly: "-refresh-only", remedy.MinimalRefresh: "-minimal-refresh",
	remedy.LockTimeout: "-lock-timeout", remedy.ApplyVars: "-var", remedy.VarFile: "-var-file",
}

// ownAdvice spells a flag or a command as the stand-in has it, or else as tfclosure does.
func (s *standIn) ownAdvice(text string) string {
	for setting, own := range ownRemedies {
		if text == setting.InCommand() {
			return own
		}
	}
	switch {
	case strings.HasPrefix(text, "--target "):
		return text // the engines take two dashes too
	case strings.HasPrefix(text, "-"):
		return text + ", in the command tfclosure"
	}
	return strings.NewReplacer("tfclosure state recover", s.ui.Program+" state recover", "tfclosure state unlock", s.ui.Program+" state unlock").Replace(s.advice(text))
}
