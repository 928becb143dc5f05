package engine

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

const (
	optionsVariable = "TF_CLI_ARGS"
	noUpgradeCheck  = "CHECKPOINT_DISABLE=1"
)

// PlainEnviron returns the environment that the engine would have if a user ran it.
func (e Engine) PlainEnviron() []string {
	env := slices.Clone(e.Env)
	if e.Env == nil {
		env = os.Environ()
	}
	if start := cmp.Or(e.StartDir, e.Dir); start != "" {
		env = append(env, "PWD="+start)
	}
	return env
}

// Environ returns the whole environment of a command that runs no provisioner, and gives providers no work.
func (e Engine) Environ() []string {
	env := slices.DeleteFunc(e.PlainEnviron(), func(entry string) bool { return strings.HasPrefix(entry, optionsVariable) })
	return e.Marked(append(env, "TF_INPUT=0", "TF_IN_AUTOMATION=1", noUpgradeCheck))
}

// StreamEnviron returns the whole environment of [Engine.Stream]. Provisioners and providers pass it on to their
// programs, which may be engines too, so it lacks only the options that would change the command itself.
func (e Engine) StreamEnviron(args []string) []string {
	env := e.PlainEnviron()
	for _, name := range []string{optionsVariable, optionsVariable + "_" + args[0]} {
		if !e.changesNothing(Engine{Env: env}.Getenv(name), args) {
			env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		}
	}
	return e.Marked(append(env, noUpgradeCheck))
}

// CollectorEnv spares the engine most garbage collections on a small input, of so many bytes, where they are a
// fifth of its time. On a large one, or in a program that inherits the setting, the memory would matter more.
// The soft limit is for a small input whose count makes thousands of new instances.
func (e Engine) CollectorEnv(size int) []string {
	const small = 256 << 10
	if size > small || e.Getenv("GOGC") != "" || e.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return []string{"GOGC=600", "GOMEMLIMIT=1GiB"}
}

// changesNothing reports whether a command does the same with these options, which the engine puts before its own.
func (e Engine) changesNothing(options string, args []string) bool {
	words, err := shellwords.Parse(options)
	if err != nil {
		return false
	}
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") {
			return false
		}
		flag, value, hasValue := strings.Cut(strings.TrimPrefix(words[i][1:], "-"), "=")
		takesValue := slices.Contains([]string{"var", "var-file", "parallelism", "lock-timeout"}, flag)
		if takesValue && !hasValue && i+1 < len(words) {
			i++
			value = words[i]
		}
		if !e.isRedundant(flag, value, args) {
			return false
		}
	}
	return true
}

func (e Engine) isRedundant(flag, value string, args []string) bool {
	switch flag {
	case "no-color", "compact-warnings", "input", "lock-timeout":
		return true
	case "auto-approve":
		return args[0] == "apply"
	case "lock", "parallelism", "refresh": // the last one counts
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-"+flag+"=") })
	case "var":
		return slices.Contains(args, "-var="+value)
	case "var-file":
		return slices.ContainsFunc(args, func(arg string) bool {
			ours, isFile := strings.CutPrefix(arg, "-var-file=")
			return isFile && e.haveSameContent(value, ours)
		})
	}
	return false
}

func (e Engine) haveSameContent(first, second string) bool {
	read := func(name string) ([]byte, bool) {
		if !filepath.IsAbs(name) {
			name = e.Dir + string(filepath.Separator) + name // cleaning would misread .. after a link
		}
		// A pipe gives its content once, and a descriptor is another file to the engine.
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || strings.Contains(name, "/fd/") {
			return nil, false
		}
		content, err := infile.Read(name, hclsafe.MaxBytes)
		return content, err == nil
	}
	a, hasFirst := read(first)
	b, hasSecond := read(second)
	return hasFirst && hasSecond && bytes.Equal(a, b)
}
