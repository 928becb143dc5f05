package cli

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// This file spells the commands that a report offers as the next step.

// carriedFlags say how to apply, and not what to plan.
var carriedFlags = []string{"wait", "parallelism", "lock-timeout"}

// inWorkspace makes a command run in the plan's workspace, whichever its reader has selected.
func (a *app) inWorkspace(command string) string {
	name := a.out.origin().Workspace
	if name == "" || name == stateid.DefaultWorkspace && os.Getenv("TF_WORKSPACE") == "" {
		return command
	}
	return "TF_WORKSPACE=" + quote.Shell(name) + " " + command
}

// commonFlags name the same directory, engine and ledger, and hide the same values.
func (a *app) commonFlags() (words []string) {
	ledger := a.ledger
	if mayHoldPassword(ledger) {
		ledger = ""
	}
	for _, flag := range [][2]string{{"--chdir", a.chdir}, {"--engine", a.engine}, {"--ledger", ledger}, {"--workspace-name", a.workspaceName}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	for _, rule := range a.hide {
		words = append(words, "--hide", rule)
	}
	if a.noValues {
		words = append(words, "--no-values")
	}
	return words
}

// applyWith returns an apply in the same place.
func (a *app) applyWith(words ...string) string {
	if mayHoldPassword(a.ledger) {
		a.out.note(diag.Notef(diag.Usage, "the command leaves out --ledger, which holds a password").WithFix("set TFCLOSURE_LEDGER"))
	}
	return a.inWorkspace(quote.Command(slices.Concat([]string{"tfclosure", "apply"}, a.commonFlags(), words)...))
}

func (a *app) commandToApprove(id lifecycle.ID) string {
	return quote.Command(append([]string{"tfclosure", "runs", "approve", string(id)}, a.commonFlags()...)...)
}

// reworded has diagnostics name flags and commands, each as complete spells it.
func reworded(list diag.List, complete func(flagOrCommand string) string) (worded diag.List) {
	for _, d := range list {
		worded = append(worded, d.ForCommand(complete))
	}
	return worded
}

// advice gives a command this one's place and variables, without which it might plan to destroy
// what they describe. Like any message, it quotes no value. A flag on its own stays as it is.
func (a *app) advice(command string) string {
	if strings.HasPrefix(command, "-") {
		return command
	}
	if !strings.HasPrefix(command, "TF_WORKSPACE=") {
		command = a.inWorkspace(command)
	}
	for _, word := range a.commonFlags() {
		command += " " + quote.Shell(word)
	}
	return command + variableWords(a.variablesInEffect(), func(runner.Var) bool { return true })
}

// variablesInEffect returns those of a saved plan, without their values, or else those of the flags.
func (a *app) variablesInEffect() (vars []runner.Var) {
	for _, option := range a.out.origin().Variables {
		if file, isFile := strings.CutPrefix(option, "-var-file="); isFile {
			vars = append(vars, runner.Var{File: file})
		} else {
			vars = append(vars, runner.Var{Name: strings.TrimPrefix(option, "-var=")})
		}
	}
	switch {
	case vars != nil:
		return vars
	case a.requestVars != nil:
		return a.requestVars
	}
	return a.vars
}

// variableWords spells variables, each after a space. A secret value is left to the reader's environment.
func variableWords(vars []runner.Var, isSecret func(runner.Var) bool) (words string) {
	for _, v := range vars {
		switch {
		case v.File != "":
			words += " --var-file " + quote.Shell(v.File)
		case isSecret(v):
			words += " --var " + quote.Shell(v.Name+"=") + `"${TF_VAR_` + notInShellName.ReplaceAllString(v.Name, "_") + `:?}"`
		default:
			words += " --var " + quote.Shell(v.Name+"="+v.Value)
		}
	}
	return words
}

func mayHoldPassword(ledger string) bool {
	if !strings.Contains(ledger, "://") {
		return false
	}
	parsed, err := url.Parse(ledger)
	return err != nil || strings.Contains(parsed.User.String(), ":") || strings.Contains(ledger, "password")
}

// spelled returns the words for those of the named flags that were given.
func spelled(flags *pflag.FlagSet, names []string) (words []string) {
	flags.Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(interface{ GetSlice() []string })
		switch {
		case !slices.Contains(names, flag.Name):
		case isList:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+flag.Name, value)
			}
		case flag.Value.Type() == "bool" && flag.Value.String() == "true":
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return words
}

// commandForFile applies the saved plan in a file, or nothing.
func (a *app) commandForFile(flags *pflag.FlagSet, name string) string {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	return a.applyWith(slices.Concat([]string{name}, spelled(flags, carriedFlags), []string{"--confirm-scope"})...)
}

// commandForSelection is for a plan that was not saved. It plans again, so it
// lacks --confirm-scope: whoever runs it is shown the new plan first.
func (a *app) commandForSelection(s *selection, request runner.Request, result *runner.Result) string {
	var words []string
	repeated := slices.Concat(planningFlags, carriedFlags, []string{"policy", "approvals"})
	// Standard input cannot be read again, so what came from there is spelled out.
	spellOut := func(name string, files []string, set target.Set, patterns []string) {
		if slices.Contains(files, "-") && set.Len() > 0 {
			repeated = slices.DeleteFunc(repeated, func(flag string) bool { return flag == name || flag == name+"-file" })
			for _, text := range append(texts(set.All()), patterns...) {
				words = append(words, "--"+name, text)
			}
		}
	}
	spellOut("target", s.targetFiles, request.Targets, request.TargetPatterns)
	spellOut("exclude", s.excludeFiles, request.Excludes, request.ExcludePatterns)

	return a.applyWith(append(words, spelled(s.flags, repeated)...)...) + variableWords(request.Vars, func(v runner.Var) bool {
		return result.IsSecret(v.Name) || a.withholds() || result.Plan.RedactText(v.Value) != v.Value
	})
}

// notInShellName matches what the name of a shell variable cannot have.
var notInShellName = regexp.MustCompile(`\W`)
