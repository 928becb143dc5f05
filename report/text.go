package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
)

// TextOptions say how text for a terminal looks.
type TextOptions struct {
	// Color adds ANSI colours.
	Color bool
	// Verbose cuts nothing. Otherwise long values and the lists of a scope are cut
	// short, with a count. Changes, attributes and findings are always all there.
	Verbose bool
	// OutcomeOnly keeps to the diagnostics and the result of the apply, for a reader who has seen the plan.
	OutcomeOnly bool
}

// WriteText writes the report for a terminal. The summary comes last, where a long
// report cannot push it off the screen. Control characters in values are spelled out.
func (r Report) WriteText(w io.Writer, options TextOptions) error {
	d := r.forPeople(options.Verbose)
	t := &terminal{TextOptions: options, out: bufio.NewWriter(w)}
	if options.OutcomeOnly {
		t.diagnostics(d.Diagnostics)
	} else {
		t.review(d)
	}
	if d.analysis != nil && d.AppliedOutputs != nil {
		t.paragraph(green, d.Counts.appliedSummary())
		t.entries("Outputs that have changed", d.appliedEntries())
	}
	return t.out.Flush()
}

// style is the parameter of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	alarm  style = "1;31"
)

var (
	markStyles     = map[mark]style{added: green, removed: red, updated: yellow, remark: faint}
	severityStyles = map[diag.Severity]style{diag.Error: alarm, diag.Warning: yellow}
)

func styleOf(action plan.Action) style {
	switch {
	case action.Destroys() || !action.Known():
		return red
	case action == plan.Create:
		return green
	case action.Mutates():
		return yellow
	}
	return plain
}

type terminal struct {
	TextOptions
	out     *bufio.Writer
	started bool
}

func (t *terminal) review(d document) {
	if d.analysis != nil {
		t.plan(d)
	}
	if d.Scope != nil {
		t.scope(d.Scope)
	}
	t.diagnostics(d.Diagnostics)
	if d.analysis != nil {
		t.losses(d)
	}
	for _, c := range d.conclusions() {
		t.lists(c.grounds)
		t.paragraph(c.style, c.headline)
		if c.addition != "" {
			t.line(plain, 0, c.addition)
		}
	}
}

func (t *terminal) diagnostics(all diag.List) {
	for _, problem := range all {
		heading, lines := diagnosticText(problem)
		t.paragraph(cmp.Or(severityStyles[problem.Severity], bold), heading)
		t.lines(lines)
	}
}

// most returns how many lines of a list are shown, given how many are by default.
func (t *terminal) most(usually int) int {
	if t.Verbose {
		return math.MaxInt
	}
	return usually
}

// line is the only way out, so nothing from a plan reaches the terminal unescaped.
func (t *terminal) line(s style, indent int, text string) {
	text = quote.Line(text)
	if t.Color && s != plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintf(t.out, "%*s%s\n", indent, "", text)
}

func (t *terminal) paragraph(s style, text string) {
	if t.started {
		fmt.Fprintln(t.out)
	}
	t.started = true
	t.line(s, 0, text)
}

func (t *terminal) title(title string, count int) {
	if count > 0 {
		t.paragraph(bold, fmt.Sprintf("%s (%d)", title, count))
	}
}

func (t *terminal) lines(lines []string) {
	for _, text := range lines {
		t.line(plain, 2, text)
	}
}

func (t *terminal) more(n int) {
	if n > 0 {
		t.line(faint, 2, fmt.Sprintf("… and %d more (verbose output lists all)", n))
	}
}

func (t *terminal) lists(lists []list) {
	for _, l := range lists {
		t.title(l.title, len(l.lines))
		t.lines(l.lines)
	}
}

func (t *terminal) entries(title string, entries []entry) {
	t.title(title, len(entries))
	for _, e := range entries {
		t.line(styleOf(e.action), 2, fmt.Sprintf("%3s %s", symbol(e.action), e.heading))
		for _, l := range e.lines {
			indent := 8
			if l.inString {
				indent += 4
			}
			t.line(markStyles[l.mark], indent, string(l.mark)+" "+l.text)
		}
	}
}

func (t *terminal) plan(d document) {
	if d.Errored {
		t.paragraph(alarm, erroredWarning)
	}
	t.entries("Planned changes", d.changeEntries())
	t.entries("Actions to invoke", d.invocationEntries())
	t.entries("Changes to Outputs", d.outputEntries())
	for _, cascade := range d.chains() {
		t.paragraph(bold, fmt.Sprintf("Cascade from %s, which %s", cascade.Steps[0].Address, reach(cascade)))
		shown := cascade.Steps[:min(len(cascade.Steps), t.most(100))]
		for i, branch := range branches(shown) {
			t.line(styleOf(shown[i].Action), 2, branch+stepLine(shown[i]))
		}
		t.more(len(cascade.Steps) - len(shown))
	}
	t.lists(d.planLists())
	title, drift, rest := d.shownDrift()
	t.entries(title, drift)
	if rest != "" {
		t.paragraph(faint, rest+" (verbose output shows it)")
	}
}

const shortList = 20

// losses repeats what is destroyed beside the summary. Those changes come first, and so scroll away first.
func (t *terminal) losses(d document) {
	var lines []string
	for _, c := range d.Changes {
		if c.Destroys {
			lines = append(lines, fmt.Sprintf("%s: %s", c.Object, strings.Join(c.Actions, ", then ")))
		}
	}
	shown := lines[:min(len(lines), t.most(shortList))]
	t.title("Objects that this plan destroys", len(lines))
	t.lines(shown)
	t.more(len(lines) - len(shown))
}

func (t *terminal) scope(s *scope) {
	sets := s.sets(t.most(shortList), t.Verbose)
	switch {
	case s.isEverything():
		t.paragraph(bold, "This run may change everything.")
	case len(s.Write) == 0:
		t.paragraph(bold, "This run may change no resource.")
	default:
		t.set(sets.write)
	}
	t.set(sets.excluded)
	t.set(sets.widened)
	t.set(sets.read)
	if loaded := sets.validation; t.Verbose {
		t.set(loaded)
	} else if len(loaded.members) > 0 {
		t.paragraph(faint, fmt.Sprintf("%s: %d (verbose output lists all)", loaded.title, len(loaded.members)))
	}
	t.set(sets.staleDependents)
	t.set(sets.staleOutputs)
}

func (t *terminal) set(set scopeSet) {
	const maxColumn = 60 // a longer name does not push every reason to the right
	t.title(set.title, set.size())
	shown := set.members[:min(len(set.members), t.most(shortList))]
	width := 0
	for _, m := range shown {
		if n := utf8.RuneCountInString(m.name); n <= maxColumn {
			width = max(width, n)
		}
	}
	for _, m := range shown {
		t.line(plain, 2, strings.TrimRight(fmt.Sprintf("%-*s  %s", width, m.name, m.reason), " "))
		if m.chain != "" {
			t.line(faint, 6, m.chain)
		}
	}
	t.more(len(set.members) - len(shown))
}
