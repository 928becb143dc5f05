package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// TerminalOptions say how terminal text looks.
type TerminalOptions struct {
	Color bool // see [UseColor]
	// Full lists everything. Otherwise long lists of scope, drift and attributes
	// are cut short. Changes and findings are always listed in full.
	Full bool
}

// UseColor reports whether to colour output, given whether it goes to a
// terminal and a function such as os.Getenv.
func UseColor(isTerminal bool, getenv func(string) string) bool {
	return isTerminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	alarm  style = "1;31"

	shortList = 20
	maxIndent = 12
)

type terminal struct {
	TerminalOptions
	out     *bufio.Writer
	started bool
}

// Terminal writes every part that the document has, its diagnostics included.
func Terminal(w io.Writer, d Document, options TerminalOptions) error {
	t := &terminal{TerminalOptions: options, out: bufio.NewWriter(w)}
	if d.Analysis != nil {
		t.plan(d)
	}
	if d.Scope != nil {
		for _, l := range d.Scope.lists() {
			t.list(l, t.most())
		}
		if len(d.Scope.Write) == 0 {
			t.paragraph(bold, "The writable scope is empty.")
		}
	}
	t.diagnostics(d.Diagnostics)
	if d.Analysis != nil {
		t.verdict(d)
	}
	if d.Policy != nil {
		for _, l := range policyLists(d.Policy) {
			t.list(l, math.MaxInt)
		}
		t.paragraph(map[policy.Effect]style{policy.Deny: alarm, policy.RequireApproval: yellow, policy.Allow: green}[d.Policy.Effect()], policyHeadline(d.Policy))
	}
	if d.Parity != nil {
		t.list(parityList(d.Parity), math.MaxInt)
		t.paragraph(map[bool]style{true: green, false: alarm}[d.Parity.Equal()], parityHeadline(d.Parity))
	}
	return t.out.Flush()
}

func (t *terminal) most() int {
	if t.Full {
		return math.MaxInt
	}
	return shortList
}

// line is the only way out, so nothing from a plan reaches the terminal unescaped.
func (t *terminal) line(s style, indent int, text string) {
	if text = quote.Line(text); t.Color && s != plain {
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

func (t *terminal) lines(indent int, lines []string, most int) {
	for _, line := range lines[:min(len(lines), most)] {
		t.line(plain, indent, line)
	}
	t.more(indent, len(lines)-most)
}

func (t *terminal) more(indent, n int) {
	if n > 0 {
		t.line(faint, indent, fmt.Sprintf("… and %d more (--json lists all)", n))
	}
}

func (t *terminal) list(l list, most int) {
	if len(l.lines) > 0 {
		t.paragraph(bold, fmt.Sprintf("%s (%d)", l.title, len(l.lines)))
		t.lines(2, l.lines, most)
	}
}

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

func (t *terminal) plan(d Document) {
	if d.Errored {
		t.paragraph(alarm, erroredWarning)
	}
	if len(d.Changes) > 0 {
		t.paragraph(bold, fmt.Sprintf("Planned changes (%d)", len(d.Changes)))
	}
	for _, c := range d.byDanger() {
		t.line(styleOf(c.Action), 2, fmt.Sprintf("%3s %s: %s", symbol(c.Action), c.Object, c.description()))
		t.lines(8, c.attributeLines(), t.most()/2)
	}
	for _, cascade := range d.chains() {
		t.paragraph(bold, fmt.Sprintf("Cascade from %s, which %s", cascade.Steps[0].Address, reach(cascade)))
		shown := cascade.Steps[:min(len(cascade.Steps), max(t.most(), 100))]
		for _, step := range shown {
			t.line(styleOf(step.Action), 2, branch(step.Depth)+stepLine(step))
		}
		t.more(2, len(cascade.Steps)-len(shown))
	}
	for _, l := range d.planLists() {
		t.list(l, math.MaxInt)
	}
	t.drift(d.Drift)
}

func branch(depth int) string {
	switch {
	case depth == 0:
		return ""
	case depth > maxIndent:
		return fmt.Sprintf("%s└─(depth %d) ", strings.Repeat("   ", maxIndent), depth)
	}
	return strings.Repeat("   ", depth-1) + "└─ "
}

func (t *terminal) drift(all []plan.Drifted) {
	if len(all) == 0 {
		return
	}
	t.paragraph(bold, fmt.Sprintf("Changed outside the engine (%d)", len(all)))
	for _, d := range relevantFirst(all)[:min(len(all), t.most())] {
		t.line(plain, 2, driftLine(d))
		t.lines(6, driftedLines(d), t.most()/2)
	}
	t.more(2, len(all)-t.most())
}

// verdict comes last, where a long report cannot push it off the screen.
func (t *terminal) verdict(d Document) {
	switch {
	case d.Errored:
		t.paragraph(alarm, d.headline())
	case d.NoOp:
		t.paragraph(green, d.headline())
		if d.Scope != nil && len(d.Scope.Write) > 0 {
			t.line(plain, 0, "The writable scope only bounds what the run could have changed.")
		}
	default:
		t.paragraph(bold, d.headline())
	}
}

func (t *terminal) diagnostics(all diag.List) {
	for _, d := range all {
		summary := strings.Split(d.Summary, "\n")
		t.paragraph(cmp.Or(map[diag.Severity]style{diag.Error: alarm, diag.Warning: yellow}[d.Severity], bold),
			fmt.Sprintf("%s: %s [%s]", d.Severity, summary[0], string(d.Code)))
		t.lines(2, append(summary[1:], diagnosticLines(d)...), math.MaxInt)
	}
}
