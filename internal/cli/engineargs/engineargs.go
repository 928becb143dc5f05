// Package engineargs reads a command line of terraform or tofu as they would.
package engineargs

import (
	"cmp"
	"errors"
	"flag"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/tfclosure/tfclosure/closure/runner/request"
)

// Line is a command line. The options are read only for plan, apply, destroy and show.
type Line struct {
	Dir       string // of -chdir
	Command   string // empty if the engine would only print its help or its version
	Arguments []string
	// Unknown is about the first option that is not understood. The others have been read as far as can be.
	Unknown error

	Targets, Excludes, TargetFiles, ExcludeFiles, Replace []string
	Vars                                                  []request.Var

	Destroy, Refresh, RefreshOnly, MinimalRefresh bool
	AutoApprove, Input, DetailedExitCode          bool
	JSON, NoColor, CompactWarnings, Concise       bool

	Out         string
	Parallelism int // zero if it is not given
	LockTimeout time.Duration
}

// Selects reports whether the line has targets or excludes.
func (l Line) Selects() bool {
	return len(l.Targets)+len(l.Excludes)+len(l.TargetFiles)+len(l.ExcludeFiles) > 0
}

// Parse reads the words after the program's name, with what TF_CLI_ARGS and its kin add.
func Parse(words []string, getenv func(string) string) Line {
	var l Line
	for len(words) > 0 && strings.HasPrefix(words[0], "-chdir=") {
		l.Dir, words = strings.TrimPrefix(words[0], "-chdir="), words[1:]
		if l.Dir == "" { // the engine refuses that
			return l
		}
	}
	if len(words) == 0 || strings.HasPrefix(words[0], "-") {
		return l
	}
	l.Command, l.Arguments = words[0], words[1:]
	if !slices.Contains([]string{"plan", "apply", "destroy", "show"}, l.Command) {
		return l
	}
	for _, variable := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_" + l.Command} {
		added, err := shellwords.Parse(getenv(variable))
		if err != nil {
			l.Unknown = errors.New(variable + " cannot be split into arguments")
		}
		l.Arguments = slices.Concat(added, l.Arguments)
	}
	if slices.ContainsFunc(l.Arguments, asksAboutTheProgram) {
		return Line{Dir: l.Dir}
	}
	l.readOptions()
	if allowed, err := strconv.ParseBool(getenv("TF_INPUT")); err == nil && !allowed {
		l.Input = false
	}
	return l
}

func asksAboutTheProgram(word string) bool {
	return slices.Contains([]string{"-h", "-help", "--help", "-v", "-version", "--version"}, word)
}

// readOptions leaves in Arguments what is no option.
func (l *Line) readOptions() {
	// The engines take these wherever they stand.
	anywhere := map[string]*bool{"-no-color": &l.NoColor, "-compact-warnings": &l.CompactWarnings, "-concise": &l.Concise}
	var words []string
	for _, word := range l.Arguments {
		if setting := anywhere[word]; setting != nil {
			*setting = true
		} else {
			words = append(words, word)
		}
	}
	l.Arguments = nil
	for flags := l.flags(); len(words) > 0; {
		err := flags.Parse(words)
		l.Unknown = cmp.Or(l.Unknown, err)
		switch rest := flags.Args(); {
		case l.Unknown == nil:
			l.Arguments, words = append(l.Arguments, rest...), nil
		case len(rest) < len(words):
			words = rest
		default: // it may be the value of the unknown option, so more options can follow
			l.Arguments, words = append(l.Arguments, words[0]), words[1:]
		}
	}
}

func (l *Line) flags() *flag.FlagSet {
	flags := flag.NewFlagSet(l.Command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	list := func(name string, values *[]string) {
		flags.Func(name, "", func(value string) error {
			*values = append(*values, value)
			return nil
		})
	}
	flags.BoolVar(&l.JSON, "json", false, "")
	flags.Func("var", "", l.addVar)
	flags.Func("var-file", "", l.addVarFile)
	switch l.Command {
	case "show":
		list("plan", &l.Arguments)
		return flags
	case "plan":
		flags.StringVar(&l.Out, "out", "", "")
		flags.BoolVar(&l.DetailedExitCode, "detailed-exitcode", false, "")
	default:
		flags.BoolVar(&l.AutoApprove, "auto-approve", false, "")
	}
	if l.Destroy = l.Command == "destroy"; !l.Destroy {
		flags.BoolVar(&l.Destroy, "destroy", false, "")
	}
	list("target", &l.Targets)
	list("exclude", &l.Excludes)
	list("target-file", &l.TargetFiles)
	list("exclude-file", &l.ExcludeFiles)
	list("replace", &l.Replace)
	flags.BoolVar(&l.Refresh, "refresh", true, "")
	flags.BoolVar(&l.RefreshOnly, "refresh-only", false, "")
	flags.BoolVar(&l.MinimalRefresh, "minimal-refresh", false, "")
	flags.BoolVar(&l.Input, "input", true, "")
	flags.DurationVar(&l.LockTimeout, "lock-timeout", 0, "")
	flags.Func("parallelism", "", l.setParallelism)
	// A plan takes no lock, an apply always does, and every diagnostic is printed.
	for _, name := range []string{"lock", "consolidate-warnings", "consolidate-errors"} {
		flags.Bool(name, true, "")
	}
	return flags
}

// addVar returns no error, since package flag would quote the value.
func (l *Line) addVar(text string) error {
	name, value, hasValue := strings.Cut(text, "=")
	if name == "" || !hasValue {
		l.Unknown = cmp.Or(l.Unknown, errors.New("-var takes NAME=VALUE"))
	}
	l.Vars = append(l.Vars, request.Var{Name: name, Value: value})
	return nil
}

func (l *Line) addVarFile(name string) error {
	switch name {
	case "":
		return errors.New("it takes a path")
	case "-": // to the engines, that is not standard input
		name = "./-"
	}
	l.Vars = append(l.Vars, request.Var{File: name})
	return nil
}

func (l *Line) setParallelism(text string) (err error) {
	if l.Parallelism, err = strconv.Atoi(text); err != nil || l.Parallelism < 1 {
		return errors.New("it takes a number from 1 on")
	}
	return nil
}
