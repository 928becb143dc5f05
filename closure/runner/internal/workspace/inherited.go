package workspace

import (
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/tfclosure/tfclosure/diag"
)

// inherited is what is kept of TF_CLI_ARGS. Other options there could add
// targets or change the mode behind the closure's back.
type inherited struct {
	vars        []Var
	parallelism []string
	warnings    diag.List
}

func inherit(getenv func(string) string) (inherited, error) {
	var kept inherited
	for _, variable := range []string{"TF_CLI_ARGS_plan", "TF_CLI_ARGS"} {
		words, err := shellwords.Parse(getenv(variable))
		if err != nil {
			return inherited{}, diag.Errorf(diag.Usage, "%s cannot be split into arguments: %w", variable, err)
		}
		for i := 0; i < len(words); i++ {
			flag, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
			if !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				i++
				value = words[i]
			}
			kept.take(variable, flag, value)
		}
	}
	return kept, nil
}

func (kept *inherited) take(variable, flag, value string) {
	switch flag {
	case "var":
		name, value, _ := strings.Cut(value, "=")
		kept.vars = append(kept.vars, Var{Name: name, Value: value})
	case "var-file":
		kept.vars = append(kept.vars, Var{File: value})
	case "parallelism":
		kept.parallelism = []string{"-parallelism=" + value}
	case "no-color", "input", "compact-warnings", "lock", "lock-timeout":
	default:
		kept.warnings = append(kept.warnings, diag.Warningf(diag.Usage, "-%s in %s is ignored", flag, variable).WithFix("pass tfclosure's own flag"))
	}
}
