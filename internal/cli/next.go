package cli

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/target"
)

// This file spells the commands that a report offers as the next step.

// carriedFlags say how to apply and what to show, and not what to plan.
var carriedFlags = []string{"hide", "no-values", "wait", "parallelism", "lock-timeout"}

// commandStart begins an apply in the same place, with the same engine and ledger.
func (a *app) commandStart() []string {
	words := []string{"tfclosure", "apply"}
	ledger := a.ledger
	if mayHoldPassword(ledger) {
		ledger = ""
		a.out.note(diag.Notef(diag.Usage, "the command leaves out --ledger, which holds a password").WithFix("set TFCLOSURE_LEDGER"))
	}
	for _, flag := range [][2]string{{"--chdir", a.chdir}, {"--engine", a.engine}, {"--ledger", ledger}, {"--workspace-name", a.workspaceName}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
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
	return quote.Command(slices.Concat(a.commandStart(), []string{name}, spelled(flags, carriedFlags), []string{"--confirm-scope"})...)
}

// commandForSelection is for a plan that was not saved. It plans again, so it
// lacks --confirm-scope: whoever runs it is shown the new plan first.
func (a *app) commandForSelection(s *selection, request runner.Request, result *runner.Result) string {
	words := a.commandStart()
	repeated := slices.Concat(planningFlags, carriedFlags, []string{"policy", "approvals"})
	without := func(names ...string) {
		repeated = slices.DeleteFunc(repeated, func(name string) bool { return slices.Contains(names, name) })
	}
	// Standard input cannot be read again, so what came from there is spelled out.
	spellOut := func(name string, files []string, set target.Set, patterns []string) {
		if slices.Contains(files, "-") && set.Len() > 0 {
			without(name, name+"-file")
			for _, text := range append(texts(set.All()), patterns...) {
				words = append(words, "--"+name, text)
			}
		}
	}
	spellOut("target", s.targetFiles, request.Targets, request.TargetPatterns)
	spellOut("exclude", s.excludeFiles, request.Excludes, request.ExcludePatterns)

	command := quote.Command(append(words, spelled(s.flags, repeated)...)...)
	for _, v := range request.Vars {
		switch {
		case v.File != "":
			command += " --var-file " + quote.Shell(v.File)
		case result.IsSecret(v.Name) || a.withholds() || result.Plan.RedactText(v.Value) != v.Value:
			command += " --var " + quote.Shell(v.Name+"=") + `"${TF_VAR_` + shellName(v.Name) + `:?}"`
		default:
			command += " --var " + quote.Shell(v.Name+"="+v.Value)
		}
	}
	return command
}

func shellName(variable string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, variable)
}
