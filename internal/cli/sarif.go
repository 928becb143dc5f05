package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
)

func (a *app) sarifFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.out.sarif, "sarif", false, "print the findings as SARIF 2.1.0, for code scanning")
}

// printSARIF takes no context, since an interrupted command prints its result too.
func (a *app) printSARIF() error {
	options := a.out.places
	options.Dir, options.Version = gitrepo.Prefix(context.Background(), a.path(a.configDir)), version()
	return a.out.WriteSARIF(a.stdout, options)
}

// locateHere points findings at the root module in the working directory, if there is one.
func (a *app) locateHere(ctx context.Context) {
	if _, err := a.loadConfig(ctx); err != nil {
		a.out.note(diag.Warningf(diag.InvalidConfig, "findings point at their rules, since the configuration is not at hand: %s", diag.From(err)[0].Summary).
			WithFix("name the plan's initialised root module with --config"))
	}
}

// nameOfPolicy returns the name by which findings refer to a policy file. In SARIF that is its path from the root module.
func (a *app) nameOfPolicy(name string) string {
	if !a.out.sarif {
		return name
	}
	from, fromErr := filepath.Abs(a.path(a.configDir))
	to, toErr := filepath.Abs(a.path(name))
	relative, err := filepath.Rel(from, to)
	if name == "-" || fromErr != nil || toErr != nil || err != nil {
		return name
	}
	return filepath.ToSlash(relative)
}
