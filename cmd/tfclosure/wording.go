package main

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/target"
)

// rewording turns a sentence of the library, which names Go fields, into one that names flags.
// Only whole sentences match, so a user's text in them is never taken for a field.
type rewording struct {
	// Both may have one %s.
	library, command string
	// spell rewrites what the %s stands for. Nil leaves it as it is.
	spell func(string) string
}

var rewordings = []rewording{
	{library: "add %s to Request.Targets", command: "add %s", spell: targetFlags},
	{library: "apply the move first, with %s as Request.Targets", command: "apply the move first: tfclosure apply %s --confirm-scope", spell: targetFlags},
	{library: "apply %s first, as Request.Targets with the same variables",
		command: "apply what it needs first, with the same variables: tfclosure apply %s --confirm-scope", spell: targetFlags},
	{library: "call Runner.Recover in the workspace %s", command: "run: TF_WORKSPACE=%s tfclosure state recover", spell: quote.Shell},
	{library: "give it up, and import what it has created: Runner.Recover with Discard set to %s",
		command: "give it up, and import what it has created: tfclosure state recover --discard %s", spell: quote.Shell},
	{library: "if it has died, call Runner.Unlock with the ID %s", command: "if it has died: tfclosure state unlock %s", spell: quote.Shell},
	{library: "let the scope widen, by leaving Options.Unsafe unset", command: "let the scope widen, by dropping --unsafe-target"},
	{library: "plan both before you apply, with Options.WithDependents", command: "plan both before you apply, with --with-dependents"},
	{library: "for a generated list, set Options.AllowMissing", command: "for a generated list, pass --allow-missing"},
	{library: "accept an empty list with Options.AllowMissing", command: "accept an empty list with --allow-missing"},
	{library: "Options.Replace cannot be combined with Options.Destroy", command: "--replace cannot be combined with --destroy"},
	{library: "Request.Changed needs a configuration, and cannot be combined with Options.Destroy",
		command: "--changed needs a configuration, and cannot be combined with --destroy"},
	{library: "Options.NoWiden cannot be combined with Options.Unsafe", command: "--no-widen cannot be combined with --unsafe-target"},
	{library: "Options.Replace takes a managed resource instance, and %s is not one",
		command: "--replace takes a managed resource instance, and %s is not one"},
	{library: "leave Options.NoWiden unset", command: "drop --no-widen"},
	{library: "refuse that with Options.NoWiden", command: "refuse that with --no-widen"},
	{library: "include them with Options.WithDependents", command: "include them with --with-dependents"},
	{library: "read it now with Options.Unsafe", command: "read it now with --unsafe-target"},
	{library: "accept the risk with Options.Unsafe", command: "accept the risk with --unsafe-target"},
	{library: "compare with the full plan: Request.Verify", command: "compare with the full plan: --verify"},
	{library: "set Request.NoRefresh", command: "pass --refresh=false"},
	{library: "only one of Request.NoRefresh, RefreshOnly and MinimalRefresh can be set",
		command: "only one of --refresh=false, --refresh-only and --minimal-refresh can be given"},
	{library: "only one of Request.Destroy, Replace and RefreshOnly can be set",
		command: "only one of --destroy, --replace and --refresh-only can be given"},
	{library: "Request.MinimalRefresh needs Terraform 1.17 or later, and this is %s",
		command: "--minimal-refresh needs Terraform 1.17 or later, and this is %s"},
	{library: "if it is a generated copy, select with Request.Targets or Files",
		command: "if it is a generated copy, select with --target or --file"},
	{library: "the scope assumes that %s was applied; it cannot see drift, new results of data sources, or values from Request.Vars and the environment",
		command: "the scope assumes that %s was applied; it cannot see drift, new results of data sources, or values from --var and the environment"},
	{library: "give it another name, and pass that as Var.File", command: "give it another name, and pass that with --var-file"},
	{library: "name the directory of a root module", command: "run in a root module, or name one with --chdir"},
	{library: "check Options.Engine", command: "check --engine"},
	{library: "give its path as Options.Engine", command: "give its path with --engine"},
	{library: "raise Options.LockTimeout", command: "raise --lock-timeout"},
	{library: "review them, and set ApplyOptions.Confirm", command: "review them, and add --confirm-scope"},
	{library: "follow it with a full plan: Request.All", command: "follow it with a full plan: tfclosure plan"},
	{library: "bring them up to date: Runner.Apply with Request.RefreshOnly",
		command: "bring them up to date: tfclosure apply --refresh-only --confirm-scope"},
	{library: "write one with Spec.WriteTo", command: "write one with: tfclosure plan --out FILE"},
	{library: "write one with Bundle.WriteTo", command: "write one with: tfclosure plan --bundle FILE"},
	{library: "list the addresses with State.Inventory", command: "list the addresses with: tfclosure state list"},
	{library: "call Runner.Inventory", command: "run: tfclosure state list"},
	{library: "check those objects, then reserve and commit them too: Runner.Recover with AcceptSurprises",
		command: "check those objects, then reserve and commit them too: tfclosure state recover --confirm-scope"},
	{library: "decide which side is right: Runner.Recover with OnConflict",
		command: "decide which side is right: tfclosure state recover --keep result, or --keep latest"},
	{library: "commit it all the same: Runner.Recover with OnConflict set to KeepResult",
		command: "commit it all the same: tfclosure state recover --keep result"},
	{library: "let it finish, then call Runner.Recover", command: "let it finish, then run: tfclosure state recover"},
	{library: "reach the state that the run was for, and call Runner.Recover",
		command: "reach the state that the run was for, and run: tfclosure state recover"},
	{library: "initialise the directory for that state, with its environment, and call Runner.Recover",
		command: "initialise the directory for that state, with its environment, and run: tfclosure state recover"},
	{library: "finish the commit: Runner.Recover", command: "finish the commit: tfclosure state recover"},
	{library: "list the kept results: Runner.Recover", command: "list the kept results: tfclosure state recover"},
	{library: "call Runner.Recover", command: "run: tfclosure state recover"},
}

// inFlags returns a diagnostic as the command's user needs it.
func inFlags(d diag.Diagnostic) diag.Diagnostic {
	d.Summary, d.Fixes = reworded(d.Summary), slices.Clone(d.Fixes)
	for i, fix := range d.Fixes {
		d.Fixes[i] = reworded(fix)
	}
	return d
}

func reworded(sentence string) string {
	for _, r := range rewordings {
		if sentence == r.library {
			return r.command
		}
		prefix, suffix, hasPart := strings.Cut(r.library, "%s")
		rest, starts := strings.CutPrefix(sentence, prefix)
		part, ends := strings.CutSuffix(rest, suffix)
		if !hasPart || !starts || !ends {
			continue
		}
		if r.spell != nil {
			part = r.spell(part)
		}
		return strings.Replace(r.command, "%s", part, 1)
	}
	return sentence
}

// targetFlags spells a list of addresses as flags. A comma may also be inside a key.
func targetFlags(list string) string {
	var words, pieces []string
	for piece := range strings.SplitSeq(list, ", ") {
		pieces = append(pieces, piece)
		address := strings.Join(pieces, ", ")
		if _, err := target.Parse(address); err == nil {
			words, pieces = append(words, "--target", address), nil
		}
	}
	return quote.Command(words...)
}
