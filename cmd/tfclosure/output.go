package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/internal/report"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// output is a command's result. Its exported fields are the JSON contract.
type output struct {
	report.Document
	Why         map[string]closure.Reason `json:"why,omitempty"`
	Reservation *target.Reservation       `json:"reservation,omitempty"`
	Command     string                    `json:"command,omitempty"`
	Committed   *bool                     `json:"committed,omitempty"`
	Remaining   []target.Object           `json:"remaining,omitempty"`
	Run         *lifecycle.Run            `json:"run,omitempty"`
	Runs        []lifecycle.Run           `json:"runs,omitzero"`
	Log         string                    `json:"log,omitempty"`
	DriftReport json.RawMessage           `json:"drift_report,omitempty"`
	Inventory   []target.Address          `json:"inventory,omitzero"`
	Leases      []ledger.LeaseInfo        `json:"leases,omitzero"`
	Operations  []ledger.Operation        `json:"operations,omitempty"`
	Pruned      *int                      `json:"pruned,omitempty"`
	Graph       *graphDocument            `json:"graph,omitempty"`
	BlastRadius []plan.Impact             `json:"blast_radius,omitzero"`

	started    bool
	scopeAsked bool
	notes      diag.List
	lines      []string              // for people, after the report
	raw        func(io.Writer) error // replaces the report, where the result is a file of its own
	rawJSON    bool
	markdown   bool
	budget     int
}

func (o *output) note(diagnostics ...diag.Diagnostic) { o.notes = append(o.notes, diagnostics...) }

func (o *output) say(format string, args ...any) {
	o.lines = append(o.lines, quote.Terminal(fmt.Sprintf(format, args...)))
}

func (o *output) markdownFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.markdown, "markdown", false, "print Markdown, for a pull request")
	flags.IntVar(&o.budget, "max-size", report.DefaultBudget, "keep the Markdown within this many `characters`")
}

// everything stands for the root address.
const everything = "*"

func texts[T fmt.Stringer](items iter.Seq[T]) (all []string) {
	for item := range items {
		all = append(all, cmp.Or(item.String(), everything))
	}
	return all
}

// take fills in whatever a runner has reached.
func (o *output) take(result *runner.Result, options report.Options) {
	o.Document = report.FromPlan(result.Plan, options)
	o.Parity = result.Parity
	o.note(result.Diagnostics...)
	if result.Run.ID != "" {
		run := result.Run
		run.Changes = plan.Summary{} // the document has them already
		o.Run = &run
	}
	switch scope, spec := result.Scope, result.Spec; {
	case scope != nil:
		dependents, outputs := scope.Stale()
		o.Scope = &report.Scope{
			Write: texts(scope.Write().All()), Read: texts(scope.Read().All()), Validation: texts(scope.Validation()),
			StaleDependents: texts(dependents.All()), StaleOutputs: outputs, Why: (&explainer{scope: scope}).brief,
		}
		for address, reason := range scope.Widenings() {
			o.Scope.Widened = append(o.Scope.Widened, report.Widening{Address: address.String(), Reason: reason.String()})
		}
	case spec != nil:
		o.Scope = &report.Scope{Write: texts(spec.Write.All()), Read: texts(spec.Read.All()), Validation: texts(slices.Values(spec.Validation))}
	}
}

// print writes the result, and failure's diagnostics: in one JSON document, or for people on standard error.
func (a *app) print(failure error) error {
	o := &a.out
	o.FormatVersion = report.FormatVersion
	problems := diag.From(failure)
	if a.json && (!o.rawJSON || failure != nil) {
		o.Diagnostics = append(append(diag.List{}, o.notes...), problems...)
		return report.JSON(a.stdout, o)
	}
	if o.Scope != nil && !o.scopeAsked && (o.Analysis == nil || slices.Equal(o.Scope.Write, []string{everything})) {
		o.Scope = nil // beside an error or a full plan, it says nothing
	}
	// The report has sections of its own for these.
	shown := slices.DeleteFunc(slices.Concat(o.notes, problems), func(d diag.Diagnostic) bool {
		return d.Code == diag.Widened && o.Scope != nil || d.Code == diag.PlansDiffer && o.Parity != nil ||
			(d.Code == diag.PolicyDenied || d.Code == diag.NeedsApproval) && o.Policy != nil
	})
	for i, d := range shown {
		if d.Code == diag.StaleDependents && o.Scope != nil {
			shown[i].Summary = "dependents of the scope may be left stale"
		}
	}
	var err error
	switch {
	case o.raw != nil:
		err = o.raw(a.stdout)
	case o.markdown:
		o.Diagnostics = shown
		if err = report.Markdown(a.stdout, o.Document, o.budget); failure == nil {
			shown = nil // the Markdown has them
		}
	case o.Analysis != nil || o.Scope != nil || o.Policy != nil || o.Parity != nil:
		if err = report.Terminal(a.stdout, o.Document, a.terminal(a.stdout)); len(o.lines) > 0 {
			fmt.Fprintln(a.stdout)
		}
	}
	if !o.markdown {
		for _, line := range o.lines {
			fmt.Fprintln(a.stdout, line)
		}
	}
	if err != nil {
		shown = append(shown, diag.From(err)...)
	}
	if len(shown) == 0 {
		return nil
	}
	return errors.Join(err, report.Terminal(a.stderr, report.New(shown...), a.terminal(a.stderr)))
}

func (a *app) terminal(w io.Writer) report.TerminalOptions {
	file, ok := w.(*os.File)
	return report.TerminalOptions{Color: !a.noColor && report.UseColor(ok && term.IsTerminal(int(file.Fd())), os.Getenv), Full: a.verbose}
}
