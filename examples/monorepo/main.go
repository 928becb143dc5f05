// Command monorepo is a pull-request check for a repository of root modules. It prints, as Markdown,
// the roots that a branch affects, and a plan of only the affected blocks in each. Run it at the top:
//
//	monorepo origin/main... > comment.md
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
	"github.com/tfclosure/tfclosure/report"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: monorepo REVISION")
	}
	if err := check(context.Background(), os.Stdout, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func check(ctx context.Context, out io.Writer, revision string) error {
	before, err := gitfs.Open(ctx, ".", revision)
	if err != nil {
		return err
	}
	defer before.Close()
	after, err := gitfs.WorkTree(ctx, ".")
	if err != nil {
		return err
	}
	impact, err := stack.Affected(ctx, before, after, stack.Options{Since: before.Commit()})
	if err != nil {
		return err
	}
	found := report.Affected{Impact: *impact}
	if err := found.WriteMarkdown(out, report.MarkdownOptions{}); err != nil {
		return err
	}
	for _, root := range impact.Roots {
		if root.Deleted {
			return fmt.Errorf("%s is deleted: destroy it first", root.Dir)
		}
		fmt.Fprintf(out, "\n### Plan of %#q\n\n", root.Dir)
		if err := plan(ctx, out, root); err != nil {
			return fmt.Errorf("%s: %w", root.Dir, err)
		}
	}
	return nil
}

// plan sees the old outputs of the roots in root.After, since those are not applied yet.
func plan(ctx context.Context, out io.Writer, root stack.AffectedRoot) error {
	if output, err := exec.CommandContext(ctx, "terraform", "-chdir="+root.Dir, "init", "-input=false").CombinedOutput(); err != nil {
		return fmt.Errorf("init: %w\n%s", err, output)
	}
	r, err := runner.New(ctx, runner.Options{Dir: root.Dir, Engine: "terraform"})
	if err != nil {
		return err
	}
	blocks, enough := root.Changed()
	if root.Since != "" { // the runner then finds the instances that differ
		blocks = root.Outside
	}
	request := runner.Request{ChangedSince: root.Since, Changed: &closure.Changes{Blocks: blocks}}
	if !enough {
		request = runner.Request{All: true}
	}
	result, err := r.Plan(ctx, request)
	if err != nil {
		return err
	}
	return report.Report{Plan: result.Plan, Scope: result.Scope}.WriteMarkdown(out, report.MarkdownOptions{})
}
