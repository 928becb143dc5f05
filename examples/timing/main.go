// Command timing plans one target of an initialised root module in three ways,
// checks ours against the full plan, and prints how long each took. It changes nothing.
//
//	go run ./examples/timing DIRECTORY module.app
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
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

func main() {
	engine := flag.String("engine", "terraform", "terraform, tofu or a path")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: timing [-engine NAME] DIRECTORY TARGET")
	}
	if err := run(context.Background(), os.Stdout, *engine, flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, engine, dir, selector string) error {
	targets, err := target.ParseSet(selector)
	if err != nil {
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
			scoped, err = r.Plan(ctx, runner.Request{Targets: targets})
			return scoped.Plan, err
		}},
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s\tseconds\tchanges\n", selector)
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
	againstFull := parity.Compare(plans[0], scoped.Plan, scoped.Scope.Covers)
	if err := errors.Join(table.Flush(), againstFull.Err()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\ntfclosure and the full plan agree on the %d objects in the scope.\n", againstFull.Compared())
	return err
}

func native(ctx context.Context, engine, dir string, options ...string) (*plan.Plan, error) {
	private, err := os.MkdirTemp("", "timing-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(private)
	saved := filepath.Join(private, "saved.tfplan")
	if _, err := call(ctx, engine, dir, append([]string{"plan", "-out=" + saved}, options...)...); err != nil {
		return nil, err
	}
	text, err := call(ctx, engine, dir, "show", "-json", saved)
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
