package workspace

import (
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/links"
)

// inherited is what is kept of TF_CLI_ARGS and its kin. Other options there
// could add targets or change the mode behind the closure's back.
type inherited struct {
	vars        []Var
	parallelism []string
	lockTimeout time.Duration
	stateFiles  []string // of -state and -state-out
	warnings    diag.List
}

// Command is one of the engine's commands that a run stands for.
type Command string

// The commands whose TF_CLI_ARGS_name can count.
const (
	Plan    Command = "plan"
	Apply   Command = "apply"
	Destroy Command = "destroy"
)

// inherit reads the options for some commands, the strongest last, and then those for all.
func (w *Workspace) inherit(commands ...Command) (inherited, error) {
	if w.options.StandIn != nil {
		return inherited{}, nil
	}
	var variables []string
	for _, command := range commands {
		variables = append(variables, "TF_CLI_ARGS_"+string(command))
	}
	var kept inherited
	for _, variable := range append(variables, "TF_CLI_ARGS") {
		words, err := shellwords.Parse(w.Getenv(variable))
		if err != nil {
			return inherited{}, diag.Errorf(diag.Usage, "%s cannot be split into arguments: %w", variable, err)
		}
		for i := 0; i < len(words); i++ {
			if !strings.HasPrefix(words[i], "-") { // it may be the rest of a secret
				kept.ignore("a word that is no option", variable)
				continue
			}
			flag, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
			if !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				i++
				value = words[i]
			}
			if err := kept.take(variable, flag, value); err != nil {
				return inherited{}, err
			}
		}
	}
	return kept, nil
}

// presentational options change nothing that tfclosure leaves to the engine.
var presentational = []string{"no-color", "input", "compact-warnings"}

func (kept *inherited) take(variable, flag, value string) error {
	switch {
	case flag == "var":
		name, value, hasValue := strings.Cut(value, "=")
		if name == "" || !hasValue {
			return diag.Errorf(diag.Usage, "-var in %s takes NAME=VALUE", variable)
		}
		kept.vars = append(kept.vars, Var{Name: name, Value: value})
	case flag == "var-file" && value == "":
		return diag.Errorf(diag.Usage, "-var-file in %s takes a path", variable)
	case flag == "var-file":
		kept.vars = append(kept.vars, Var{File: value})
	case flag == "state", flag == "state-out":
		kept.stateFiles = append(kept.stateFiles, value)
		kept.ignore("-"+flag, variable)
	case flag == "parallelism":
		kept.parallelism = []string{"-parallelism=" + value}
	case flag == "lock-timeout":
		timeout, err := time.ParseDuration(value)
		if err != nil {
			return diag.Errorf(diag.Usage, "-lock-timeout in %s takes a duration such as 5m", variable)
		}
		kept.lockTimeout = timeout
	case flag == "lock" && (value != "false" || variable == "TF_CLI_ARGS_plan"): // a plan takes no lock, and a commit always does
	case slices.Contains(presentational, flag):
	default:
		kept.ignore("-"+flag, variable)
	}
	return nil
}

func (kept *inherited) ignore(what, variable string) {
	kept.warnings = append(kept.warnings, diag.Warningf(diag.Usage, "%s in %s is ignored", what, variable).WithFix("pass tfclosure's own flag"))
}

// checkStateFiles refuses options with which the engine would use another local state than the run does.
func (s *Setup) checkStateFiles(names []string) error {
	for _, name := range names {
		if here := s.Location; s.NoBackend == nil && here.LocalPath != "" && links.Resolve(s.Path(name)) != here.Identity.Place {
			return diag.Errorf(diag.WrongState, "TF_CLI_ARGS or one of its kin gives the engine the state %s, and the directory's own is %s", name, here.LocalPath).
				WithFix("set the path of a local backend instead of -state and -state-out")
		}
	}
	return nil
}
