package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// normalise rewrites flags as --name=value, from the forms that the engines' users type.
func normalise(root *cobra.Command, args []string) []string {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return args
	}
	known := map[string]*pflag.Flag{"help": {NoOptDefVal: "true"}, "version": {NoOptDefVal: "true"}}
	for pending := []*cobra.Command{root}; len(pending) > 0; pending = append(pending[1:], pending[0].Commands()...) {
		pending[0].LocalFlags().VisitAll(func(flag *pflag.Flag) { known[flag.Name] = flag })
	}
	isFlag := func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		return strings.HasPrefix(word, "-") && known[name] != nil
	}
	out := []string{}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(out, args[i:]...)
		}
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !strings.HasPrefix(args[i], "-") || len(name) < 2 {
			out = append(out, args[i])
			continue
		}
		word := "--" + strings.TrimLeft(args[i], "-")
		flag := known[name]
		switch {
		case flag == nil || hasValue || i+1 == len(args) || !takes(flag, args[i+1]):
		case isFlag(args[i+1]): // its value was an unset variable, and it must not swallow --dry-run
			word += "="
		default:
			i++
			word += "=" + args[i]
		}
		out = append(out, word)
	}
	return out
}

func takes(flag *pflag.Flag, next string) bool {
	switch flag.NoOptDefVal {
	case "":
		return true
	case "true":
		return next == "true" || next == "false"
	}
	return new(duration).Set(next) == nil
}

// noArguments does not repeat a stray word, which may be the rest of a secret --var.
func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.Flags().Lookup("target") != nil:
		return fmt.Errorf("%s takes only flags; select with --target, and quote values that hold spaces", cmd.Name())
	}
	return fmt.Errorf("%s takes only flags", cmd.Name())
}

func asksForJSON(args []string) bool {
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

// lastWins names the flags that may be given again with another value, as an alias or a wrapper
// would. Any other could drop a safeguard that way, so a new flag is strict until it is listed.
var lastWins = []string{
	"chdir", "engine", "json", "no-color", "no-cache", "no-relay", "verbose", "timings", "markdown", "max-size", "format", "limit", "lock-timeout", "wait",
	"input", "compact-warnings", "parallelism",
}

// checkCommandLine refuses what an unset variable or a repeated flag would otherwise turn into
// a wider selection or an open gate. The flags have been parsed from words, which are normalised.
func checkCommandLine(flags *pflag.FlagSet, words, arguments []string) error {
	if slices.ContainsFunc(arguments, isBlank) {
		return errors.New("an argument is empty")
	}
	given := map[string]string{}
	for _, word := range words {
		if word == "--" {
			break
		}
		setting, isFlag := strings.CutPrefix(word, "--")
		name, value, hasValue := strings.Cut(setting, "=")
		flag := flags.Lookup(name)
		if !isFlag || flag == nil {
			continue
		}
		if !hasValue {
			value = flag.NoOptDefVal
		}
		earlier, repeated := given[name]
		given[name] = value
		switch {
		case isBlank(value):
			return fmt.Errorf("--%s is given without a value", name)
		case flag.Value.Type() == "int" && strings.HasPrefix(value, "-"):
			return fmt.Errorf("--%s must not be negative", name)
		case name == "var" && strings.Index(value, "=") < 1:
			return errors.New("--var takes NAME=VALUE")
		case repeated && earlier != value && !isList(flag) && !slices.Contains(lastWins, name):
			return fmt.Errorf("--%s is given twice, with different values", name)
		}
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func isList(flag *pflag.Flag) bool {
	return flag.Value.Type() == "stringArray" || flag.Name == "var" || flag.Name == "var-file"
}
