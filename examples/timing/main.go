// Command timing builds a large workspace, plans one service of it in three
// ways, checks that the plans agree, and prints how long each took.
//
//	go run ./examples/timing -instances 10000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

func main() {
	engine := flag.String("engine", "terraform", "terraform, tofu or a path")
	shape := flag.String("shape", "flat", "flat or modules")
	instances := flag.Int("instances", 2000, "the size of the state; the full plan of 10000 takes minutes")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *engine, estate.Shape(*shape), *instances); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, engine string, shape estate.Shape, instances int) error {
	dir, err := os.MkdirTemp("", "timing-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	selector, err := estate.Write(dir, shape, instances)
	if err != nil {
		return err
	}
	if _, err := call(ctx, engine, dir, "get"); err != nil {
		return err
	}

	var scoped *runner.Result
	ways := []struct {
		name string
		plan func() (*plan.Plan, error)
	}{
		{"full plan", func() (*plan.Plan, error) { return native(ctx, engine, dir) }},
		{"native -target", func() (*plan.Plan, error) { return native(ctx, engine, dir, "-target="+selector) }},
		{"tfclosure", func() (*plan.Plan, error) {
			r, err := runner.New(ctx, runner.Options{Dir: dir, Engine: engine})
			if err != nil {
				return nil, err
			}
			scoped, err = r.Plan(ctx, runner.Request{Targets: target.NewSet(target.MustParse(selector))})
			return scoped.Plan, err
		}},
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d instances, %s\tseconds\tchanges\n", instances, selector)
	var plans []*plan.Plan
	for _, way := range ways {
		start := time.Now()
		p, err := way.plan()
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		plans = append(plans, p)
		fmt.Fprintf(table, "%s\t%.2f\t%d\n", way.name, time.Since(start).Seconds(), len(slices.Collect(p.Mutations())))
	}
	againstFull, againstNative := parity.Compare(plans[0], plans[2], scoped.Scope.Covers), parity.Compare(plans[1], plans[2], nil)
	if err := errors.Join(table.Flush(), againstFull.Err(), againstNative.Err()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\nAll three agree on the %d objects in the scope.\n", againstFull.Compared())
	return err
}

func native(ctx context.Context, engine, dir string, options ...string) (*plan.Plan, error) {
	if _, err := call(ctx, engine, dir, append([]string{"plan", "-out=saved.tfplan"}, options...)...); err != nil {
		return nil, err
	}
	text, err := call(ctx, engine, dir, "show", "-json", "saved.tfplan")
	if err != nil {
		return nil, err
	}
	return plan.Parse(text)
}

func call(ctx context.Context, engine, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, engine, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	cmd.Env = append(cmd.Environ(), "CHECKPOINT_DISABLE=1")
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", engine, args[0], err)
	}
	return out, nil
}
