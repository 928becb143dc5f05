package cli

import (
	"bytes"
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
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/target"
)

// output is a command's result.
type output struct {
	report.Report
	additions

	here       closure.Origin // of the directory, once a runner has opened it
	started    bool
	scopeAsked bool
	shownRun   lifecycle.ID          // the run whose plan has been printed already
	lines      []string              // for people, after the report
	raw        func(io.Writer) error // replaces the report, where the result is a file of its own
	rawJSON    bool
	markdown   bool
	maxSize    int
	sarif      bool
	places     report.SARIFOptions // what its findings point at
}

// additions are what the command's JSON has besides the report's. They are a part of its contract.
type additions struct {
	Why         map[string]closure.Reason `json:"why,omitempty"`
	Reservation *target.Reservation       `json:"reservation,omitempty"`
	Apply       string                    `json:"command,omitempty"`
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
}

func (o *output) note(diagnostics ...diag.Diagnostic) {
	o.Diagnostics = append(o.Diagnostics, diagnostics...)
}

func (o *output) say(format string, args ...any) {
	o.lines = append(o.lines, quote.Terminal(fmt.Sprintf(format, args...)))
}

func (o *output) markdownFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.markdown, "markdown", false, "print Markdown, for a pull request")
	flags.IntVar(&o.maxSize, "max-size", 65536, "keep the Markdown within this many `characters`")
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
func (o *output) take(result *runner.Result) {
	o.Plan, o.Scope, o.Spec, o.Parity, o.Applied = result.Plan, result.Scope, result.Spec, result.Parity, result.Applied
	o.Origin = o.origin()
	o.note(result.Diagnostics...)
	if result.Run.ID != "" {
		o.setRun(result.Run)
	}
}

// origin is where the plan in hand was made, or else where the command runs.
func (o *output) origin() closure.Origin {
	if o.Spec != nil && o.Spec.Origin.Root != "" {
		return o.Spec.Origin
	}
	return o.here
}

// noteMatches says what wildcards have matched, for a command that reports nothing else of a result.
func (o *output) noteMatches(result *runner.Result) {
	for _, d := range result.Diagnostics {
		if d.Code == diag.PatternMatched {
			o.note(d)
		}
	}
}

func (o *output) setRun(run lifecycle.Run) {
	run.Changes = plan.Summary{} // the report has them already
	o.Run = &run
}

func (o *output) hasDrift() bool {
	for range o.Plan.ExplainDrift(o.IgnoreDrift...) {
		return true
	}
	return false
}

// print writes the result, and failure's diagnostics: in one document, or for people on standard error.
func (a *app) print(failure error) error {
	o := &a.out
	a.withholdReasons()
	o.Diagnostics = reworded(append(o.Diagnostics, diag.From(failure)...), a.advice)
	switch {
	case o.sarif && o.started:
		return errors.Join(a.printSARIF(), a.printDiagnostics(diag.From(failure)))
	case a.json && (!o.rawJSON || failure != nil):
		return o.writeJSON(a.stdout)
	}
	shown := o.forPeople()
	for i := range shown.Diagnostics {
		if d := &shown.Diagnostics[i]; a.compactWarnings && d.Severity == diag.Warning {
			d.Detail, d.Source, d.Values, d.Fixes = "", "", nil, nil
		}
	}
	remarks := shown.Diagnostics
	var err error
	switch {
	case o.raw != nil:
		err = o.raw(a.stdout)
	case o.markdown:
		err = shown.WriteMarkdown(a.stdout, report.MarkdownOptions{MaxSize: o.maxSize, Verbose: a.verbose})
		if failure == nil {
			remarks = nil // the Markdown has them
		}
	default:
		shown.Diagnostics = nil
		err = a.printText(shown)
	}
	return errors.Join(err, a.printDiagnostics(append(remarks, diag.From(err)...)))
}

func (a *app) printText(shown report.Report) error {
	hasReport := shown.Plan != nil || shown.Scope != nil || shown.Spec != nil || shown.Policy != nil || shown.Parity != nil
	options := a.textOptions(a.stdout)
	options.OutcomeOnly = a.out.shownRun != ""
	err := shown.WriteText(a.stdout, options)
	if hasReport && len(a.out.lines) > 0 {
		fmt.Fprintln(a.stdout)
	}
	for _, line := range a.out.lines {
		fmt.Fprintln(a.stdout, line)
	}
	return err
}

// printDiagnostics prints them apart from the plan, and without the values that its report withholds.
func (a *app) printDiagnostics(list diag.List) error {
	whole := a.out.Report
	whole.Diagnostics = reworded(list, a.advice)
	return report.Report{Diagnostics: whole.ShownDiagnostics()}.WriteText(a.stderr, a.textOptions(a.stderr))
}

// forPeople returns the report without what says nothing, or says it twice.
func (o *output) forPeople() report.Report {
	shown := o.Report
	isFull := o.Scope != nil && o.Scope.Covers(target.Address{}) || o.Spec != nil && o.Spec.Covers(target.Address{})
	if !o.scopeAsked && (o.Plan == nil || isFull) {
		shown.Scope, shown.Spec = nil, nil
	}
	shown.Diagnostics = slices.DeleteFunc(slices.Clone(o.Diagnostics), func(d diag.Diagnostic) bool {
		switch d.Code {
		case diag.Widened:
			return shown.Scope != nil
		case diag.PlansDiffer:
			return shown.Parity != nil
		case diag.PolicyDenied, diag.NeedsApproval:
			return shown.Policy != nil && shown.Policy.Effect() != policy.Allow && !d.Range.IsZero()
		}
		return false
	})
	for i, d := range shown.Diagnostics {
		if d.Code == diag.StaleDependents && shown.Scope != nil {
			shown.Diagnostics[i].Summary = "dependents of the scope may be left stale"
		}
	}
	return shown
}

// writeJSON writes the properties of the report and of the additions as one object.
func (o *output) writeJSON(w io.Writer) error {
	o.Apply = o.Command
	var document, added bytes.Buffer
	encoder := json.NewEncoder(&added)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := errors.Join(o.WriteJSON(&document), encoder.Encode(o.additions)); err != nil {
		return err
	}
	if properties := bytes.TrimPrefix(added.Bytes(), []byte("{")); string(properties) != "}\n" {
		document.Truncate(document.Len() - len("\n}\n"))
		document.WriteByte(',')
		document.Write(properties)
	}
	_, err := document.WriteTo(w)
	return err
}

func isTerminal(stream any) bool {
	file, ok := stream.(interface{ Fd() uintptr })
	return ok && term.IsTerminal(int(file.Fd()))
}

func (a *app) textOptions(w io.Writer) report.TextOptions {
	wantsColor := !a.noColor && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return report.TextOptions{Color: wantsColor && isTerminal(w), Verbose: a.verbose}
}
