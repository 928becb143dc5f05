package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/report"
)

func sarifFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("sarif", false, "print the findings as SARIF 2.1.0, for code scanning")
}

// printAsSARIF makes the result SARIF about the root module in dir, even if the command then fails.
func (a *app) printAsSARIF(ctx context.Context, dir string) {
	a.out.sarifRoot = a.path(dir)
	a.out.sarif = &report.SARIFOptions{Dir: gitrepo.Prefix(ctx, a.out.sarifRoot), Version: version()}
}

// locateHere points findings at the root module in the working directory, if there is one.
func (a *app) locateHere(ctx context.Context) {
	config, err := a.configIn(ctx, "")
	if err != nil {
		a.out.note(diag.Warningf(diag.InvalidConfig, "findings point at their rules, since the configuration is not at hand: %s", diag.From(err)[0].Summary).
			WithFix("name the plan's initialised root module with --config"))
	}
	a.out.locateIn(config)
}

func (o *output) locateIn(config *tfconfig.Config) {
	if o.sarif != nil {
		o.sarif.Config = config
	}
}

// nameOfPolicy returns the name by which findings refer to a policy file. In SARIF that is its path from the root module.
func (a *app) nameOfPolicy(name string) string {
	if a.out.sarif == nil {
		return name
	}
	from, fromErr := filepath.Abs(a.out.sarifRoot)
	to, toErr := filepath.Abs(a.path(name))
	relative, err := filepath.Rel(from, to)
	if name == "-" || fromErr != nil || toErr != nil || err != nil {
		return name
	}
	return filepath.ToSlash(relative)
}
