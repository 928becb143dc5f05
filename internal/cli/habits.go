package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/private"
)

// habits are the engines' flags that people and wrappers pass by habit.
type habits struct {
	input, lock, compactWarnings, autoApprove bool
	parallelism                               int
}

func (h *habits) register(flags *pflag.FlagSet) {
	flags.BoolVar(&h.input, "input", true, "with --input=false, apply never asks")
	flags.BoolVar(&h.lock, "lock", true, "a plan takes no lock; --lock=false is refused where the state is written")
	flags.BoolVar(&h.compactWarnings, "compact-warnings", false, "print only the summary and the place of each warning")
	flags.IntVar(&h.parallelism, "parallelism", 0, "limit the engine to this `number` of concurrent operations")
	flags.BoolVar(&h.autoApprove, "auto-approve", false, "")
	flags.Lookup("auto-approve").Hidden = true
}

var writesState = []string{"tfclosure apply", "tfclosure state mv", "tfclosure state recover"}

func (h habits) check(cmd *cobra.Command) error {
	switch {
	case h.autoApprove:
		return errors.New("there is no --auto-approve; apply takes --confirm-scope, which also allows the dependencies that a scope adds to its targets")
	case cmd.Flags().Changed("parallelism") && h.parallelism == 0:
		return errors.New("--parallelism must be at least 1")
	case !h.lock && slices.Contains(writesState, cmd.CommandPath()):
		return errors.New("--lock=false could lose another run's result, so the state is always written under its lock; to wait longer, give --lock-timeout")
	}
	return nil
}

// debugLog returns the environment that sends the log which TF_LOG asks for to a private
// file, unless TF_LOG_PATH names one. That log quotes secrets, which nothing here can find.
func (a *app) debugLog() []string {
	wantsLog := slices.ContainsFunc(os.Environ(), func(entry string) bool {
		name, level, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "TF_LOG") && level != "" && !strings.EqualFold(level, "off")
	})
	if !wantsLog || os.Getenv("TF_LOG_PATH") != "" || !a.isRootModule() {
		return nil
	}
	path, err := newDebugLog(a.home())
	if err != nil {
		a.out.note(diag.Warningf(diag.Usage, "the log for TF_LOG is dropped: %s", err).WithFix("name a file in TF_LOG_PATH"))
		return []string{"TF_LOG_PATH=" + os.DevNull}
	}
	a.out.note(diag.Notef(logIsInFile, "the log for TF_LOG may hold secrets, so it is not printed; it is in %s", path).
		WithFix("name another file in TF_LOG_PATH"))
	return []string{"TF_LOG_PATH=" + path}
}

func newDebugLog(dir string) (string, error) {
	home, err := private.Home(dir)
	if err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(home, "engine.log"))
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, nil, 0o600)
}
