package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// TerminalOptions say how terminal text looks.
type TerminalOptions struct {
	Color bool // see [UseColor]
	// Full lists everything. Otherwise long lists and values are cut short, and what
	// says little is only counted. Changes and findings are always listed in full.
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
	maxColumn = 60 // a longer name does not push every reason to the right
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
	if d.Scope != nil && !d.DriftView {
		t.scope(d.Scope)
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
		t.line(faint, indent, fmt.Sprintf("… and %d more (--verbose lists all)", n))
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
	changes := d.byDanger()
	if len(changes) > 0 {
		t.paragraph(bold, fmt.Sprintf("Planned changes (%d)", len(changes)))
	}
	for _, c := range changes {
		t.line(styleOf(c.Action), 2, fmt.Sprintf("%3s %s: %s", symbol(c.Action), c.Object, c.description()))
		attributes, folded := c.attributeLines(t.Full)
		if t.lines(8, attributes, t.most()/2); folded != "" {
			t.line(faint, 8, folded)
		}
	}
	for _, cascade := range d.chains() {
		t.paragraph(bold, fmt.Sprintf("Cascade from %s, which %s", cascade.Steps[0].Address, reach(cascade)))
		shown := cascade.Steps[:min(len(cascade.Steps), max(t.most(), 100))]
		for i, branch := range branches(shown) {
			t.line(styleOf(shown[i].Action), 2, branch+stepLine(shown[i]))
		}
		t.more(2, len(cascade.Steps)-len(shown))
	}
	for _, l := range d.planLists() {
		t.list(l, math.MaxInt)
	}
	t.drift(d.driftPart(t.Full))
}

// branches draws the tree to the left of each step. It goes backwards, since a
// line runs down from a step only if a sibling follows.
func branches(steps []plan.Step) []string {
	drawn, follows := make([]string, len(steps)), map[int]bool{}
	for i, step := range slices.Backward(steps) {
		for depth := 1; depth < min(step.Depth, maxIndent+1); depth++ {
			drawn[i] += map[bool]string{true: "│  ", false: "   "}[follows[depth]]
		}
		if step.Depth > 0 {
			drawn[i] += map[bool]string{true: "├─ ", false: "└─ "}[follows[step.Depth]]
		}
		if step.Depth > maxIndent {
			drawn[i] += fmt.Sprintf("(depth %d) ", step.Depth)
		}
		follows[step.Depth], follows[step.Depth+1] = true, false
	}
	return drawn
}

func (t *terminal) drift(part driftPart) {
	if len(part.objects) > 0 {
		t.paragraph(bold, fmt.Sprintf("%s (%d)", part.title, len(part.objects)))
	}
	for _, object := range part.objects {
		t.line(plain, 2, object.line)
		t.lines(6, object.attributes, t.most()/2)
	}
	if part.rest != "" {
		t.paragraph(faint, part.rest+" (--verbose, or tfclosure drift)")
	}
}

func (t *terminal) scope(s *Scope) {
	if len(s.Write) == 0 {
		t.paragraph(bold, "The writable scope is empty.")
	}
	for _, set := range s.sets(t.most(), t.Full) {
		switch {
		case set.everything():
			t.paragraph(bold, set.name+": everything")
		case set.minor && !t.Full:
			t.paragraph(faint, fmt.Sprintf("%s: %s (--verbose lists all)", set.name, plural(len(set.members), "block")))
		default:
			t.set(set)
		}
	}
}

func (t *terminal) set(set scopeSet) {
	t.paragraph(bold, fmt.Sprintf("%s (%d)", set.title(), len(set.members)))
	shown, width := set.members[:min(len(set.members), t.most())], 0
	for _, m := range shown {
		if n := utf8.RuneCountInString(m.name); n <= maxColumn {
			width = max(width, n)
		}
	}
	for _, m := range shown {
		if t.line(plain, 2, strings.TrimRight(fmt.Sprintf("%-*s  %s", width, m.name, m.reason), " ")); m.chain != "" {
			t.line(faint, 6, m.chain)
		}
	}
	t.more(2, len(set.members)-len(shown))
}

// verdict comes last, where a long report cannot push it off the screen.
func (t *terminal) verdict(d Document) {
	switch {
	case d.Errored:
		t.paragraph(alarm, d.headline())
	case d.aboutDrift() && len(d.Drift) > 0:
		if t.paragraph(yellow, d.headline()); d.DriftView {
			t.lines(2, driftRemedies, math.MaxInt)
		}
	case d.aboutDrift():
		t.paragraph(green, d.headline())
	case d.NoOp:
		t.paragraph(green, d.headline())
		if d.Scope != nil && len(d.Scope.Write) > 0 && !slices.ContainsFunc(d.Scope.Write, isRoot) {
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
