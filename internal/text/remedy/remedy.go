// Package remedy has the settings and the calls that messages name. Given to diag's constructors
// as an argument, each is a Go name in the library's message, and a flag or a command in the command's.
package remedy

import (
	"fmt"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// Setting is a remedy that takes no value.
type Setting uint8

// The settings.
const (
	AllowMissing Setting = iota
	Destroy
	Replace
	NoWiden
	Unsafe
	WithDependents
	Engine
	Dir
	LockTimeout
	NoRelay
	Targets
	Changed
	Pending
	Verify
	NoRefresh
	RefreshOnly
	MinimalRefresh
	VarFile
	ApplyVars
	Confirm
	FullPlan
	Refresh
	WriteSpec
	WriteBundle
	Inventory
	Recover
	AcceptSurprises
	ChooseSide
	KeepResult
)

var settings = [...]Remedy{
	AllowMissing:    {"Options.AllowMissing", "--allow-missing"},
	Destroy:         {"Options.Destroy", "--destroy"},
	Replace:         {"Options.Replace", "--replace"},
	NoWiden:         {"Options.NoWiden", "--no-widen"},
	Unsafe:          {"Options.Unsafe", "--unsafe-target"},
	WithDependents:  {"Options.WithDependents", "--with-dependents"},
	Engine:          {"Options.Engine", "--engine"},
	Dir:             {"Options.Dir", "--chdir"},
	LockTimeout:     {"Options.LockTimeout", "--lock-timeout"},
	NoRelay:         {"Options.NoRelay", "--no-relay"},
	Targets:         {"Request.Targets", "--target"},
	Changed:         {"Request.Changed", "--changed"},
	Pending:         {"Request.Pending", "--pending"},
	Verify:          {"Request.Verify", "--verify"},
	NoRefresh:       {"Request.NoRefresh", "--refresh=false"},
	RefreshOnly:     {"Request.RefreshOnly", "--refresh-only"},
	MinimalRefresh:  {"Request.MinimalRefresh", "--minimal-refresh"},
	VarFile:         {"Var.File", "--var-file"},
	ApplyVars:       {"ApplyOptions.Vars", "--var"},
	Confirm:         {"ApplyOptions.Confirm", "--confirm-scope"},
	FullPlan:        {"Request.All", "tfclosure plan"},
	Refresh:         {"Runner.Apply with Request.RefreshOnly", "tfclosure apply --refresh-only --confirm-scope"},
	WriteSpec:       {"Spec.WriteTo", "tfclosure plan --out FILE"},
	WriteBundle:     {"Bundle.WriteTo", "tfclosure plan --bundle FILE"},
	Inventory:       {"Runner.Inventory", "tfclosure state list"},
	Recover:         {"Runner.Recover", "tfclosure state recover"},
	AcceptSurprises: {"Runner.Recover with AcceptSurprises", "tfclosure state recover --confirm-scope"},
	ChooseSide:      {"Runner.Recover with OnConflict", "tfclosure state recover --keep result|latest"},
	KeepResult:      {"Runner.Recover with OnConflict set to KeepResult", "tfclosure state recover --keep result"},
}

func (s Setting) String() string { return settings[s].library }

// InCommand returns the flag or the command.
func (s Setting) InCommand() string { return settings[s].command }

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
