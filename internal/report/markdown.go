package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/plan"
)

// Budgets for [Markdown].
const (
	DefaultBudget = 65536 // the most that GitHub takes in a comment
	MinBudget     = 1024

	maxDiagrams     = 5
	maxDiagramNodes = 40
	maxDetails      = 10
	maxLine         = 600
)

// section is a heading and its items. The budget goes to sections by rank:
// first to the items of the lowest rank, and to their details only later.
type section struct {
	title            string
	items            []item
	rank, detailRank int
	folded           bool   // behind a click
	note             string // in fixed words; stands after the items, or alone

	shown, detailed int
	noted           bool
}

type item struct{ text, detail string }

// Ranks, from what is kept longest.
const (
	rankDestructive = iota
	rankVerdict
	rankDestructiveDetail
	rankChanges
	rankCascades
	rankNotes
	rankDetail
	rankScope
	ranks
)

// Markdown writes the document for a pull request, in at most budget bytes, and
// so in at most that many characters. A budget of 0 is [DefaultBudget].
// Destructive changes are listed first and dropped last, and the text says
// what was left out.
func Markdown(w io.Writer, d Document, budget int) error {
	if budget = cmp.Or(budget, DefaultBudget); budget < MinBudget {
		return diag.Errorf(diag.Usage, "a Markdown budget of %d is too small", budget).WithFix("give at least %d", MinBudget)
	}
	const omitted = "\n_Shortened to fit. Use `--json` for the whole report._\n"
	head, sections := d.markdownHead(), d.sections()
	cut := allot(sections, budget-len(head)-len(omitted))
	var b strings.Builder
	b.WriteString(head)
	for _, s := range sections {
		if s.write(&b); s.noted {
			b.WriteString(s.note)
		}
	}
	if cut {
		b.WriteString(omitted)
	}
	_, err := io.WriteString(w, strings.TrimPrefix(b.String(), "\n"))
	return err
}

func (s *section) frame() (heading, end string) {
	if s.folded {
		return fmt.Sprintf("\n<details><summary>%s (%d)</summary>\n\n", s.title, len(s.items)), "\n</details>\n"
	}
	return fmt.Sprintf("\n### %s (%d)\n\n", s.title, len(s.items)), ""
}

func more(n int) string { return fmt.Sprintf("- … and %d more\n", n) }

// allot decides how much of each section is shown, and reports whether anything is not.
func allot(sections []*section, room int) (cut bool) {
	for rank := range ranks {
		for _, s := range sections {
			for ; s.rank == rank && s.shown < len(s.items); s.shown++ {
				cost := len(s.items[s.shown].text)
				if s.shown == 0 {
					heading, end := s.frame()
					cost += len(heading) + len(more(len(s.items))) + len(end)
				}
				if cost > room {
					if cut = true; rank == rankDestructive {
						return true // nothing harmless may take the place of a destroy
					}
					break
				}
				room -= cost
			}
			if s.rank == rank && s.note != "" {
				if s.noted = len(s.note) <= room; s.noted {
					room -= len(s.note)
				}
				cut = cut || !s.noted
			}
			for ; s.detailRank == rank && s.detailed < s.shown; s.detailed++ {
				cost := len(s.items[s.detailed].detail)
				if cost > room {
					cut = true
					break
				}
				room -= cost
			}
		}
	}
	return cut
}

func (s *section) write(b *strings.Builder) {
	if s.shown == 0 {
		return
	}
	heading, end := s.frame()
	b.WriteString(heading)
	for i, item := range s.items[:s.shown] {
		if b.WriteString(item.text); i < s.detailed {
			b.WriteString(item.detail)
		}
	}
	if s.shown < len(s.items) {
		b.WriteString(more(len(s.items) - s.shown))
	}
	b.WriteString(end)
}

// code returns text as a code span, in which no markup, link or mention works.
func code(text string) string {
	text, fence := quote.Line(shorten(text, maxLine)), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func bullet(text string) string { return "- " + code(text) + "\n" }

func details(lines []string) (text string) {
	for _, line := range lines[:min(len(lines), maxDetails)] {
		text += "  " + bullet(line)
	}
	if len(lines) > maxDetails {
		text += "  " + more(len(lines)-maxDetails)
	}
	return text
}

func (l list) section(rank int) *section {
	s := &section{title: l.title, rank: rank, detailRank: rank}
	for _, line := range l.lines {
		s.items = append(s.items, item{text: bullet(line)})
	}
	return s
}

// markdownHead is never cut. It holds numbers and fixed words alone.
func (d Document) markdownHead() (head string) {
	if d.Analysis != nil {
		if d.Errored {
			head += "\n> [!CAUTION]\n> **" + erroredWarning + "**\n"
		}
		head += "\n**" + d.headline() + "**\n"
	}
	if d.Policy != nil {
		head += "\n**" + policyHeadline(d.Policy) + "**\n"
	}
	if d.Parity != nil {
		head += "\n**" + parityHeadline(d.Parity) + "**\n"
	}
	if d.Diagnostics.Err() != nil {
		head += "\n**There are errors.**\n"
	}
	return head
}

func (d Document) sections() []*section {
	destructive := &section{title: "Destructive changes", rank: rankDestructive, detailRank: rankDestructiveDetail}
	others := &section{title: "Changes", rank: rankChanges, detailRank: rankDetail}
	for _, c := range d.byDanger() {
		s := others
		if c.destructive() {
			s, others.title = destructive, "Other changes"
		}
		attributes, folded := c.attributeLines(false)
		next := item{bullet(fmt.Sprintf("%s %s: %s", symbol(c.Action), c.Object, c.description())), details(attributes)}
		if folded != "" {
			next.detail += "  - " + folded + "\n"
		}
		s.items = append(s.items, next)
	}
	problems := &section{title: "Errors", rank: rankVerdict, detailRank: rankDestructiveDetail}
	remarks := &section{title: "Warnings and notes", rank: rankVerdict, detailRank: rankDestructiveDetail}
	for _, p := range d.Diagnostics {
		s := remarks
		if p.Severity == diag.Error {
			s = problems
		}
		s.items = append(s.items, item{bullet(fmt.Sprintf("%s: %s [%s]", p.Severity, p.Summary, string(p.Code))), details(diagnosticLines(p))})
	}
	all := []*section{destructive, problems}
	if d.Policy != nil {
		lists := policyLists(d.Policy)
		all = append(all, lists[0].section(rankVerdict), lists[1].section(rankVerdict), lists[2].section(rankScope))
	}
	if d.Parity != nil {
		all = append(all, parityList(d.Parity).section(rankVerdict))
	}
	if d.Analysis != nil {
		all = append(all, others, d.cascadeSection())
		for _, l := range d.planLists() {
			all = append(all, l.section(rankNotes))
		}
		all = append(all, d.driftSection())
	}
	all = append(all, remarks)
	if d.Scope != nil && !d.DriftView {
		for _, set := range d.Scope.sets(maxExplained, false) {
			all = append(all, set.section())
		}
	}
	return all
}

func (d Document) driftSection() *section {
	part := d.driftPart(false)
	s := &section{title: part.title, rank: rankNotes, detailRank: rankDetail}
	for _, object := range part.objects {
		s.items = append(s.items, item{bullet(object.line), details(object.attributes)})
	}
	if part.rest != "" {
		s.note = "\n" + part.rest + ".\n"
	}
	return s
}

func (set scopeSet) section() *section {
	s := &section{title: set.title(), rank: rankScope, detailRank: rankScope, folded: true}
	if set.everything() {
		s.note = "\n" + set.name + ": everything.\n"
		return s
	}
	for _, m := range set.members {
		s.items = append(s.items, item{text: bullet(strings.TrimSuffix(m.name+": "+m.reason, ": "))})
	}
	return s
}

func (d Document) cascadeSection() *section {
	s := &section{title: "Cascades", rank: rankDestructiveDetail, detailRank: rankCascades}
	for i, cascade := range d.chains() {
		next := item{text: fmt.Sprintf("- %s, which %s\n", code(stepLine(cascade.Steps[0])), reach(cascade))}
		if i < maxDiagrams {
			next.detail = diagram(cascade.Steps)
		}
		s.items = append(s.items, next)
	}
	return s
}

// diagram draws the start of a cascade. A link that is not proven is dotted.
func diagram(steps []plan.Step) string {
	var b strings.Builder
	b.WriteString("\n```mermaid\nflowchart LR\n")
	var ancestors []int
	for i, step := range steps[:min(len(steps), maxDiagramNodes)] {
		fmt.Fprintf(&b, "  n%d[\"%s\"]\n", i, quote.Mermaid(verb(step.Action)+" "+shorten(step.Address.String(), 120)))
		if step.Depth > 0 {
			arrow := map[bool]string{true: "-->", false: "-.->"}[step.Link.Proven]
			fmt.Fprintf(&b, "  n%d %s|\"%s\"| n%d\n", ancestors[step.Depth-1], arrow, quote.Mermaid(shorten(cmp.Or(why(step), "reference"), 160)), i)
		}
		ancestors = append(slices.Clip(ancestors[:step.Depth]), i)
	}
	if len(steps) > maxDiagramNodes {
		fmt.Fprintf(&b, "  more[\"and %d more\"]\n  n0 -.- more\n", len(steps)-maxDiagramNodes)
	}
	b.WriteString("```\n\n")
	return b.String()
}
