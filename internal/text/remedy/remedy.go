// Package remedy has the settings and the calls that messages name. Given to diag's constructors
// as an argument, each is a Go name in the library's message, and a flag or a command in the command's.
package remedy

import (
	"fmt"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// Setting is a remedy that takes no value: its name in the library, an arrow, and its name in the command.
type Setting string

const arrow = " -> "

// The settings.
const (
	AllowMissing    Setting = "Options.AllowMissing -> --allow-missing"
	Destroy         Setting = "Options.Destroy -> --destroy"
	Replace         Setting = "Options.Replace -> --replace"
	NoWiden         Setting = "Options.NoWiden -> --no-widen"
	Unsafe          Setting = "Options.Unsafe -> --unsafe-target"
	WithDependents  Setting = "Options.WithDependents -> --with-dependents"
	Engine          Setting = "Options.Engine -> --engine"
	Dir             Setting = "Options.Dir -> --chdir"
	LockTimeout     Setting = "Options.LockTimeout -> --lock-timeout"
	NoRelay         Setting = "Options.NoRelay -> --no-relay"
	Targets         Setting = "Request.Targets -> --target"
	Changed         Setting = "Request.Changed -> --changed"
	Pending         Setting = "Request.Pending -> --pending"
	Verify          Setting = "Request.Verify -> --verify"
	NoRefresh       Setting = "Request.NoRefresh -> --refresh=false"
	RefreshOnly     Setting = "Request.RefreshOnly -> --refresh-only"
	MinimalRefresh  Setting = "Request.MinimalRefresh -> --minimal-refresh"
	VarFile         Setting = "Var.File -> --var-file"
	ApplyVars       Setting = "ApplyOptions.Vars -> --var"
	Confirm         Setting = "ApplyOptions.Confirm -> --confirm-scope"
	FullPlan        Setting = "Request.All -> tfclosure plan"
	Refresh         Setting = "Runner.Apply with Request.RefreshOnly -> tfclosure apply --refresh-only --confirm-scope"
	WriteSpec       Setting = "Spec.WriteTo -> tfclosure plan --out FILE"
	WriteBundle     Setting = "Bundle.WriteTo -> tfclosure plan --bundle FILE"
	Inventory       Setting = "Runner.Inventory -> tfclosure state list"
	Recover         Setting = "Runner.Recover -> tfclosure state recover"
	AcceptSurprises Setting = "Runner.Recover with AcceptSurprises -> tfclosure state recover --confirm-scope"
	ChooseSide      Setting = "Runner.Recover with OnConflict -> tfclosure state recover --keep result|latest"
	KeepResult      Setting = "Runner.Recover with OnConflict set to KeepResult -> tfclosure state recover --keep result"
)

func (s Setting) String() string { return strings.Split(string(s), arrow)[0] }

// InCommand returns the flag or the command.
func (s Setting) InCommand() string { return strings.Split(string(s), arrow)[1] }

// Remedy is a setting or a call with its values.
type Remedy struct{ library, command string }

func (r Remedy) String() string { return r.library }

// InCommand returns the flags or the command.
func (r Remedy) InCommand() string { return r.command }

// Target selects addresses.
func Target[A fmt.Stringer](addresses ...A) Remedy {
	var names, flags []string
	for _, address := range addresses {
		names, flags = append(names, address.String()), append(flags, "--target", address.String())
	}
	return Remedy{strings.Join(names, ", ") + " in Request.Targets", quote.Command(flags...)}
}

// Apply applies addresses.
func Apply[A fmt.Stringer](addresses ...A) Remedy {
	selection := Target(addresses...)
	return Remedy{"Runner.Apply with " + selection.library, "tfclosure apply " + selection.command + " --confirm-scope"}
}

// RecoverIn recovers in one of the engine's workspaces.
func RecoverIn(workspace string) Remedy {
	return Remedy{"Runner.Recover in the workspace " + workspace, "TF_WORKSPACE=" + quote.Shell(workspace) + " tfclosure state recover"}
}

// Discard gives up the result of a run.
func Discard(run string) Remedy {
	return Remedy{"Runner.Recover with Discard set to " + run, "tfclosure state recover --discard " + quote.Shell(run)}
}

// Unlock releases a lock or a reservation by force.
func Unlock(id string) Remedy {
	return Remedy{"Runner.Unlock with the ID " + id, "tfclosure state unlock " + quote.Shell(id)}
}
