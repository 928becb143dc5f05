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

// savedFile is a bundle or a spec.
type savedFile struct {
	bundle *runner.Bundle
	spec   *closure.Spec
}

func (in input) readSaved() (saved savedFile, err error) {
	if in.isBundle() {
		saved.bundle, err = runner.ReadBundle(in.Reader)
	} else {
		saved.spec, err = closure.ReadSpec(in.Reader)
	}
	return saved, err
}

func (a *app) readSaved(name string) (savedFile, error) {
	in, err := a.openInput(name)
	if err != nil {
		return savedFile{}, err
	}
	return in.readSaved()
}

// describe returns the plan of a saved file. That of a spec is in the ledger.
func (a *app) describe(ctx context.Context, saved savedFile) (*runner.Result, error) {
	if saved.bundle != nil {
		return a.describeBundle(ctx, saved.bundle)
	}
	result, err := a.describeRun(ctx, lifecycle.ID(saved.spec.Run))
	if errors.Is(err, diag.RunNotFound) {
		return nil, diag.Errorf(diag.PlanNotStored, "this ledger does not hold the spec's plan: %w", err).
			WithFix("run where the plan was made").WithFix("plan with --bundle, which needs no ledger")
	}
	if err == nil && freshness.Of(result.Spec).Fingerprints.SavedPlan != freshness.Of(saved.spec).Fingerprints.SavedPlan {
		return nil, diag.Errorf(diag.InvalidSpec, "the spec has been edited, and no longer describes its plan").WithFix("plan again")
	}
	return result, err
}

func (a *app) describeBundle(ctx context.Context, bundle *runner.Bundle) (*runner.Result, error) {
	if bundle.Plan() != nil {
		return resultOf(bundle), nil
	}
	r, _, err := a.runner(ctx, noLedger)
	if err != nil {
		return nil, err
	}
	decrypted, err := r.Decrypt(ctx, bundle)
	return resultOf(decrypted), err
}

func resultOf(bundle *runner.Bundle) *runner.Result {
	return &runner.Result{Plan: bundle.Plan(), Spec: bundle.Spec(), Gate: bundle.Gate()}
}

func (a *app) describeRun(ctx context.Context, id lifecycle.ID) (*runner.Result, error) {
	r, l, err := a.runner(ctx, needsLedger)
	if err != nil {
		return nil, err
	}
	bundle, err := r.Bundle(ctx, id)
	if err != nil {
		return nil, err
	}
	result := resultOf(bundle)
	result.Run, err = l.Run(ctx, id)
	return result, err
}

func (a *app) showPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show SPEC | BUNDLE | --run ID", Short: "Show a saved plan again", Args: cobra.MaximumNArgs(1),
		Example: "  tfclosure show app.bundle --markdown\n  tfclosure show --run k3v9x2 --json",
	}
	run := cmd.Flags().String("run", "", "show the plan that the run with this `ID` has stored")
	configDir, planJSON := configFlag(cmd), planJSONFlag(cmd)
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if (len(args) == 0) == (*run == "") {
			return diag.Errorf(diag.Usage, "show takes a spec, a bundle or --run")
		}
		if err := a.checkDestinations(append(args, *planJSON)...); err != nil {
			return err
		}
		result, bundle, err := a.savedPlanNamed(ctx, args, lifecycle.ID(*run))
		if err != nil {
			return err
		}
		result.Plan, err = a.explained(ctx, result.Plan, *configDir)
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
		return a.writeWholePlan(ctx, *planJSON, result, bundle)
	})
	return cmd
}

// savedPlanNamed returns the bundle too, if the plan comes from one and not from the ledger.
func (a *app) savedPlanNamed(ctx context.Context, args []string, id lifecycle.ID) (*runner.Result, *runner.Bundle, error) {
	if len(args) == 0 {
		result, err := a.describeRun(ctx, id)
		return result, nil, err
	}
	saved, err := a.readSaved(args[0])
	if err != nil {
		return nil, nil, err
	}
	result, err := a.describe(ctx, saved)
	return result, saved.bundle, err
}

// writeWholePlan writes a saved plan's JSON, if a name is given. Away from its root module it has only what was stored.
func (a *app) writeWholePlan(ctx context.Context, name string, saved *runner.Result, bundle *runner.Bundle) error {
	if name == "" {
		return nil
	}
	whole, err := a.wholePlan(ctx, saved.Run.ID, bundle)
	if errors.Is(err, diag.Unproven) || errors.Is(err, diag.Canceled) {
		return err
	}
	if err != nil {
		whole = saved.Plan
		a.out.note(diag.Warningf(diag.Unproven, "%s has only the slice's configuration and state: %s", name, diag.From(err)[0].Summary).
			WithFix("run in the plan's root module").WithFix("give --plan-json to plan too"))
	}
	return a.writePrivate(name, whole)
}

func (a *app) wholePlan(ctx context.Context, id lifecycle.ID, bundle *runner.Bundle) (*plan.Plan, error) {
	need := noLedger
	if bundle == nil {
		need = needsLedger
	}
	r, _, err := a.runner(ctx, need)
	if err == nil && bundle == nil {
		bundle, err = r.Bundle(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return r.WholePlan(ctx, bundle)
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
