package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/gitrepo"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/target"
)

type affectedFlags struct {
	since, until     string
	links, skipLinks []string
	format           string
	options          stack.Options
}

func (a *app) affectedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "affected --changed GITREF", Args: noArguments,
		Short: "List the root modules of a repository that a diff affects, in stages; needs no init, state or engine",
		Example: `  tfclosure affected --changed origin/main...
  tfclosure affected --changed origin/main... --json > affected.json
  tfclosure --chdir live/app plan --affected ../../affected.json`,
	}
	var f affectedFlags
	flags := cmd.Flags()
	flags.StringVar(&f.since, "changed", "", "compare with `GITREF`; main... is the merge base with main")
	flags.StringVar(&f.until, "to", "", "compare `GITREF` with it, instead of the work tree")
	flags.StringArrayVar(&f.options.AddRoots, "add-root", nil, "take the directories that match `PATTERN` as roots too (repeatable)")
	flags.StringArrayVar(&f.options.SkipRoots, "skip-root", nil, "leave out the roots in and below those that match `PATTERN` (repeatable)")
	flags.StringArrayVar(&f.links, "add-link", nil, "say that one root reads another, as `READER=SOURCE` (repeatable)")
	flags.StringArrayVar(&f.skipLinks, "skip-link", nil, "leave out the links that match the patterns `READER=SOURCE` (repeatable)")
	flags.StringVar(&f.format, "format", "text", "text, markdown, mermaid or json")
	a.out.markdownFlags(flags)
	_ = cmd.MarkFlagRequired("changed") // the flag exists
	cmd.MarkFlagsMutuallyExclusive("format", "markdown")
	anyAffected := a.detailedExitFlag(cmd, "are affected roots")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		if !slices.Contains([]string{"text", "markdown", "mermaid", "json"}, f.format) {
			return diag.Errorf(diag.Usage, "--format takes text, markdown, mermaid or json")
		}
		a.json = a.json || f.format == "json"
		a.out.markdown = a.out.markdown || f.format == "markdown"
		impact, err := a.findAffected(ctx, f)
		if err != nil {
			return err
		}
		anyAffected(len(impact.Roots) > 0)
		a.showAffected(report.Affected{Impact: *impact}, f.format == "mermaid")
		return nil
	})
	return cmd
}

func (a *app) findAffected(ctx context.Context, f affectedFlags) (*stack.Impact, error) {
	dir := cmp.Or(a.chdir, ".")
	options, err := a.stackOptions(ctx, dir, f)
	if err != nil {
		return nil, err
	}
	before, err := gitfs.Open(ctx, dir, f.since)
	if err != nil {
		return nil, err
	}
	defer before.Close()
	options.Since = before.Commit()

	// As in git diff, A...B ends at B. For HEAD, edits that are not committed count too.
	if _, tip, _ := strings.Cut(f.since, "..."); f.until == "" && tip != "HEAD" {
		f.until = tip
	}
	var after fs.FS
	var later *gitfs.Revision
	if f.until == "" {
		after, err = gitfs.WorkTree(ctx, dir)
	} else {
		later, err = gitfs.Open(ctx, dir, f.until)
		after = later
	}
	if err != nil {
		return nil, err
	}
	impact, err := stack.Affected(ctx, before, after, options)
	unread := diag.From(errors.Join(before.Close(), later.Close()))
	if err != nil {
		return nil, err
	}
	for _, d := range unread {
		d.Severity = diag.Warning
		impact.Diagnostics = append(impact.Diagnostics, d)
	}
	if f.until == "" {
		impact.Diagnostics = append(impact.Diagnostics, warnIfBehind(ctx, dir, before.Commit(), f.since)...)
	}
	return impact, nil
}

func warnIfBehind(ctx context.Context, dir, commit, revision string) diag.List {
	behind, err := gitrepo.Behind(ctx, dir, commit)
	shallow, _ := gitrepo.Output(ctx, dir, "rev-parse", "--is-shallow-repository")
	if err != nil || behind == 0 || shallow == "true" { // a shallow clone cannot tell
		return nil
	}
	return diag.List{diag.Warningf(diag.BranchBehind, "%s has commits that this branch lacks, and undoing them counts as a change", revision).
		WithFix("merge or rebase").WithFix("compare with the merge base, as --changed %s", quote.Shell(revision+"..."))}
}

func (a *app) stackOptions(ctx context.Context, dir string, f affectedFlags) (stack.Options, error) {
	options := f.options
	options.OpenTofu = strings.Contains(filepath.Base(cmp.Or(a.engine, os.Getenv("TFCLOSURE_ENGINE"))), "tofu")
	var errs [3]error
	options.AddLinks, errs[0] = parseLinks(f.links)
	options.SkipLinks, errs[1] = parseLinks(f.skipLinks)
	options.Dir, errs[2] = gitfs.Dir(ctx, dir)
	return options, cmp.Or(errs[:]...)
}

func parseLinks(texts []string) (links []stack.Link, _ error) {
	for _, text := range texts {
		reader, source, _ := strings.Cut(text, "=")
		if reader == "" || source == "" {
			return nil, diag.Errorf(diag.Usage, "%q is not a link", text).WithFix("write READER=SOURCE, as in live/app=live/network")
		}
		links = append(links, stack.Link{Reader: reader, Source: source})
	}
	return links, nil
}

func (a *app) showAffected(found report.Affected, mermaid bool) {
	o := &a.out
	switch {
	case a.json:
		o.raw, o.rawJSON = found.WriteJSON, true
	case o.markdown:
		o.raw = func(w io.Writer) error { return found.WriteMarkdown(w, report.MarkdownOptions{MaxSize: o.maxSize}) }
	case mermaid:
		o.note(found.Diagnostics...)
		o.raw = found.WriteMermaid
	default:
		o.note(found.Diagnostics...)
		found.Diagnostics = nil
		o.raw = func(w io.Writer) error { return found.WriteText(w, a.textOptions(w)) }
	}
}

// selectAffected adds to a request what a file from tfclosure affected holds for this root.
func (a *app) selectAffected(ctx context.Context, name string, request *runner.Request) error {
	impact, err := a.readImpact(name)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(a.chdir)
	if err != nil {
		return err
	}
	// Terragrunt runs the engine in a copy below the unit's directory.
	dir, _, _ = strings.Cut(dir, string(filepath.Separator)+".terragrunt-cache")
	here, err := gitfs.Dir(ctx, dir)
	if err != nil {
		return err
	}
	isHere := func(dir string) bool { return path.Join(impact.Searched, dir) == here }
	if slices.ContainsFunc(impact.Unaffected, isHere) {
		a.out.note(diag.Notef(diag.UnseenChanges, "%s is not affected, so only what its state shows to be pending is selected", here))
		request.Changed = &closure.Changes{}
		return nil
	}
	i := slices.IndexFunc(impact.Roots, func(root stack.AffectedRoot) bool { return isHere(root.Dir) })
	if i < 0 {
		return diag.Errorf(diag.TargetNotFound, "%s does not have %s among its roots", name, here).
			WithFix("run in one of its roots").WithFix("add this one with tfclosure affected --add-root")
	}
	root := impact.Roots[i]
	blocks, enough := root.Changed()
	if root.Since != "" && a.hasCommit(ctx, dir, root.Since) {
		request.ChangedSince, blocks = root.Since, root.Outside
	}
	request.Changed = &closure.Changes{Blocks: blocks}
	if !enough {
		request.Targets = target.NewSet(target.Address{})
	}
	if len(root.After) > 0 {
		a.out.note(diag.Notef(diag.UnseenChanges, "this plan sees the new outputs of %s only if they have been applied", quote.List(root.After, 5)))
	}
	return nil
}

// hasCommit says so if a clone lacks the commit, as a shallow one may.
func (a *app) hasCommit(ctx context.Context, dir, commit string) bool {
	revision, err := gitfs.Open(ctx, dir, commit)
	if err != nil {
		a.out.note(diag.Notef(diag.Widened, "all instances of the affected blocks are selected, because this clone cannot read the commit %s", commit).
			WithFix("fetch that commit, to select only the instances that differ"))
		return false
	}
	_ = revision.Close() // nothing has been read
	return true
}

func (a *app) readImpact(name string) (stack.Impact, error) {
	const maxBytes = 256 << 20
	var impact stack.Impact
	file, err := a.open(name)
	if err != nil {
		return impact, err
	}
	data, err := textin.Read(file, maxBytes)
	if err == nil {
		err = json.Unmarshal(data, &impact)
	}
	refusal := diag.Errorf(diag.Usage, "%s is not what a successful tfclosure affected --json prints", name)
	switch major, _, _ := strings.Cut(impact.FormatVersion, "."); {
	case err != nil:
		return impact, refusal.WithDetail(err.Error())
	case impact.Roots == nil:
		return impact, refusal
	case !strings.HasPrefix(stack.FormatVersion, major+"."):
		return impact, diag.Errorf(diag.Usage, "%s has the format %q, and this release reads %s", name, impact.FormatVersion, stack.FormatVersion)
	}
	return impact, nil
}
