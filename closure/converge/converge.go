// Package converge proves in a test that a root module settles: once it is applied, there is nothing left to plan.
//
// It creates real objects, with the credentials of the environment, and destroys them again.
package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// Options adjust a check. The zero value chooses the engine as a runner does, and gives no variables.
type Options struct {
	// Engine is terraform, tofu or a path.
	Engine string
	// Env is added to the process's environment.
	Env []string
	// Vars are read several times, so a file among them cannot be a pipe or "-".
	Vars []runner.Var
	// Targets are the scoped plans to make, one for each. Empty means each resource and module call of the root module.
	Targets target.Set
	// Ignore names the changes that may come back after an apply.
	Ignore []plan.Ignore
}

// Require is [Check] for a test, which it stops on an error.
func Require(t parity.TB, dir string, options Options) {
	t.Helper()
	if err := Check(context.Background(), dir, options); err != nil {
		t.Fatal(err)
	}
}

// Check initialises the root module in dir, holds scoped plans against the full plan, applies it, and requires an
// empty plan. Whatever fails, and even if ctx ends, it then destroys what it has made and removes its own files.
// If the destroy fails, the state stays where it is.
//
// It refuses a state that already has objects, a module that makes nothing, and a directory in which another check runs.
// The error matches diag.PlansDiffer or diag.PlanNotNoOp if that is what failed.
func Check(ctx context.Context, dir string, options Options) (err error) {
	s, err := initialise(ctx, dir, options)
	if err != nil {
		return err
	}
	defer s.tidy()
	if err := s.refuseObjects(ctx); err != nil {
		return err
	}
	if err := s.compareScopedPlans(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.destroy(context.WithoutCancel(ctx))) }()
	if err := s.engineDoes(ctx, "apply", "-auto-approve"); err != nil {
		return err
	}
	next, err := s.runner.Plan(ctx, runner.Request{All: true})
	if err != nil {
		return err
	}
	return parity.NoOpOptions{Ignore: options.Ignore}.Check(next.Plan)
}

func (s *session) refuseObjects(ctx context.Context) error {
	existing, err := s.runner.Inventory(ctx)
	if err != nil || len(existing) == 0 {
		return err
	}
	return diag.Errorf(diag.Usage, "the state already has %d objects, which the clean-up would destroy", len(existing)).
		WithFix("use a directory, a backend or a workspace of the test's own")
}

func (s *session) compareScopedPlans(ctx context.Context) error {
	full, err := s.runner.Plan(ctx, runner.Request{All: true})
	if err != nil {
		return err
	}
	if full.Plan.IsNoOp() {
		return diag.Errorf(diag.Usage, "the module makes nothing, so there is nothing to check").WithFix("check the directory and Options.Vars")
	}
	targets := slices.Collect(s.options.Targets.All())
	if len(targets) == 0 {
		targets = topLevel(full.Plan)
	}
	for _, address := range targets {
		scoped, err := s.runner.Plan(ctx, runner.Request{Targets: target.NewSet(address)})
		if err == nil {
			// An output that reads other resources too is not in a scoped plan, and so is not compared.
			err = parity.Options{Covers: scoped.Scope.Covers, Unredacted: true}.Compare(full.Plan, scoped.Plan).Err()
		}
		if err != nil {
			return fmt.Errorf("planning %s alone: %w", address, err)
		}
	}
	return nil
}

// topLevel returns the resources and module calls of the root module in which a plan changes something.
func topLevel(p *plan.Plan) []target.Address {
	var addresses []target.Address
	for change := range p.Mutations() {
		address := change.Address()
		for !address.Parent().IsRoot() {
			address = address.Parent()
		}
		addresses = append(addresses, address.Unkeyed())
	}
	return slices.Collect(target.NewSet(addresses...).All())
}
