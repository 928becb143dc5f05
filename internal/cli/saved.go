package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/host/links"
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// input is a file argument that has been opened, and the bytes that it starts with.
type input struct {
	io.Reader
	start []byte
}

func (a *app) openInput(name string) (input, error) {
	const enough = 256
	file, err := a.open(name)
	if err != nil {
		return input{}, err
	}
	// A fault shows again when the whole is read.
	if regular, ok := file.(io.ReaderAt); ok {
		start := make([]byte, enough)
		n, _ := regular.ReadAt(start, 0)
		return input{file, start[:n]}, nil
	}
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(enough)
	return input{infile.Stream{Reader: buffered}, bytes.Clone(start)}, nil
}

func (in input) isBundle() bool { return bytes.HasPrefix(in.start, []byte("tfclosure bundle")) }

var specStart = regexp.MustCompile(`^\s*\{\s*"format_version"\s*:\s*"[^"]*"\s*,\s*"run"\s*:\s*"`)

func (in input) isSpec() bool {
	text, _ := textin.Decode(in.start) // what is no text is no spec
	return specStart.Match(text)
}

// savedPlan is a plan that was made earlier: a bundle, or else a run in the ledger, which a spec may name.
type savedPlan struct {
	bundle *runner.Bundle
	spec   *closure.Spec
	run    lifecycle.ID
}

func (in input) readSaved() (saved savedPlan, err error) {
	if in.isBundle() {
		saved.bundle, err = runner.ReadBundle(in.Reader)
	} else if saved.spec, err = closure.ReadSpec(in.Reader); err == nil {
		saved.run = lifecycle.ID(saved.spec.Run)
	}
	return saved, err
}

// readSaved reads the file among the arguments. Without one, the plan is that of --run.
func (a *app) readSaved(args []string, run string) (savedPlan, error) {
	if len(args) == 0 {
		return savedPlan{run: lifecycle.ID(run)}, nil
	}
	in, err := a.openInput(args[0])
	if err != nil {
		return savedPlan{}, err
	}
	return in.readSaved()
}

// bundleOf returns a saved plan, decrypted.
func (a *app) bundleOf(ctx context.Context, saved savedPlan) (*runner.Bundle, error) {
	need := noLedger
	if saved.bundle == nil {
		need = needsLedger
	} else if saved.bundle.Plan() != nil { // it is not encrypted, and needs no root module
		return saved.bundle, nil
	}
	r, err := a.runner(ctx, need)
	switch {
	case err != nil:
		return nil, err
	case saved.bundle != nil:
		return r.Decrypt(ctx, saved.bundle)
	case saved.spec == nil:
		return r.Bundle(ctx, saved.run)
	}
	bundle, err := r.Bundle(ctx, saved.run)
	if errors.Is(err, diag.RunNotFound) {
		return nil, diag.Errorf(diag.PlanNotStored, "this ledger does not hold the spec's plan: %w", err).
			WithFix("run where the plan was made").WithFix("plan with --bundle, which needs no ledger")
	}
	if err == nil && freshness.Of(bundle.Spec()).Fingerprints.SavedPlan != freshness.Of(saved.spec).Fingerprints.SavedPlan {
		return nil, diag.Errorf(diag.InvalidSpec, "the spec has been edited, and no longer describes its plan").WithFix("plan again")
	}
	return bundle, err
}

func (a *app) showPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show SPEC | BUNDLE | --run ID", Short: "Show a saved plan again", Args: cobra.MaximumNArgs(1),
		Example: "  tfclosure show app.bundle --markdown\n  tfclosure show --run k3v9x2 --json",
	}
	run := cmd.Flags().String("run", "", "show the plan that the run with this `ID` has stored")
	planJSON := planJSONFlag(cmd)
	a.configFlag(cmd)
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if (len(args) == 0) == (*run == "") {
			return diag.Errorf(diag.Usage, "show takes a spec, a bundle or --run")
		}
		if err := a.checkDestinations(append(args, *planJSON)...); err != nil {
			return err
		}
		saved, err := a.readSaved(args, *run)
		if err != nil {
			return err
		}
		bundle, err := a.bundleOf(ctx, saved)
		if err != nil {
			return err
		}
		result := &runner.Result{Spec: bundle.Spec(), Gate: bundle.Gate()}
		if saved.bundle == nil {
			if result.Run, err = a.openedLedger.Run(ctx, saved.run); err != nil {
				return err
			}
		}
		result.Plan, err = a.explained(ctx, bundle.Plan())
		if err != nil {
			return err
		}
		a.out.take(result)
		verdict := a.out.judge(result, rulesOf(result.Gate))
		isOver := result.Run.ID != "" && result.Run.Status != lifecycle.Planned
		switch {
		case isOver:
			a.out.say("Run %s is %s.", result.Run.ID, result.Run.Status)
		case errors.Is(verdict, diag.PolicyDenied):
		case result.Run.ID != "":
			a.out.Command = a.applyWith("--run", string(result.Run.ID), "--confirm-scope")
		case args[0] != "-":
			a.out.Command = a.commandForFile(cmd.Flags(), args[0])
		}
		if a.out.Command != "" {
			a.out.say("To apply exactly this plan:\n  %s", a.out.Command)
		}
		return a.writeWholePlan(ctx, *planJSON, bundle)
	})
	return cmd
}

// writeWholePlan writes a saved plan's JSON, if a name is given. Away from its root module it has only what was stored.
func (a *app) writeWholePlan(ctx context.Context, name string, bundle *runner.Bundle) error {
	if name == "" {
		return nil
	}
	var whole *plan.Plan
	r, err := a.runner(ctx, noLedger)
	if err == nil {
		whole, err = r.WholePlan(ctx, bundle)
	}
	if errors.Is(err, diag.Unproven) || errors.Is(err, diag.Canceled) {
		return err
	}
	if err != nil {
		whole = bundle.Plan()
		a.out.note(diag.Warningf(diag.Unproven, "%s has only the slice's configuration and state: %s", name, diag.From(err)[0].Summary).
			WithFix("run in the plan's root module").WithFix("give --plan-json to plan too"))
	}
	return a.writePrivate(name, whole)
}

func planJSONFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("plan-json", "", "write the plan's JSON to `FILE`, with the whole configuration and state and their secrets, for conftest, Infracost and the like")
}

// checkDestinations refuses names under which one file would overwrite another. Empty ones are not given.
func (a *app) checkDestinations(names ...string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if name != "" && seen[a.destination(name)] {
			return diag.Errorf(diag.Usage, "%s is named for two different files", name)
		}
		seen[a.destination(name)] = name != ""
	}
	return nil
}

// destination follows links, as the engine does. Replacing one would leave an earlier plan behind it, or break /dev/stdout.
func (a *app) destination(name string) string { return links.Resolve(a.path(name)) }

// removeEarlier deletes what a plan was to replace if the engine has failed it, so that no later step checks or applies
// an earlier plan in its place. The engine would have written one that cannot be applied.
func (a *app) removeEarlier(failure error, names ...string) {
	for _, name := range names {
		if name != "" && slices.ContainsFunc(diag.From(failure), engine.HasSaid) && a.isRegular(name) {
			_ = os.Remove(a.destination(name)) // the failure is what matters
		}
	}
}

func (a *app) isRegular(name string) bool {
	info, err := os.Stat(a.path(name))
	return err == nil && info.Mode().IsRegular()
}

// writeBundle writes the plan that a run has stored, if a name is given.
func (a *app) writeBundle(ctx context.Context, name string, r *runner.Runner, id lifecycle.ID) error {
	if name == "" {
		return nil
	}
	bundle, err := r.Bundle(ctx, id)
	if err != nil {
		return err
	}
	return a.writePrivate(name, bundle)
}

// writePrivate writes a file that only its owner can read, if a name is given.
func (a *app) writePrivate(name string, content io.WriterTo) error {
	if name == "" {
		return nil
	}
	info, err := os.Stat(a.path(name))
	if name == "-" || err == nil && !info.Mode().IsRegular() { // replacing a device or a pipe would destroy it
		return diag.Errorf(diag.Usage, "cannot write to %s, which is not a regular file", name).WithFix("name a file")
	}
	if err := private.WriteFile(a.destination(name), content); err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}
