package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
)

// MarkdownOptions say how much Markdown there may be.
type MarkdownOptions struct {
	// MaxSize is the most bytes, and so the most characters. It is at least 1,024.
	// Zero is 65,536, which is what GitHub takes in a comment.
	MaxSize int
	// Verbose cuts no value short, and lists the scope's members behind a click.
	Verbose bool
}

const (
	defaultSize = 65536
	minSize     = 1024

	// screenLines is how many lines of values are in view. The rest are behind a click.
	screenLines = 40
	// shortSection is the number of lines past which a lesser section is behind a click.
	shortSection = 10
	maxDiagrams  = 5
)

// WriteMarkdown writes the report for a pull request: the summary, the changes,
// the scope in numbers and the command. What would not fit on a screen is behind
// a click. Where it exceeds its size, destructive changes are dropped last, and
// each cut is counted where it was made. Too small a size gives [diag.Usage].
func (r Report) WriteMarkdown(w io.Writer, options MarkdownOptions) error {
	d := r.forPeople(options.Verbose)
	return writeWithin(w, options, d.markdownHead(), d.sections())
}

// writeWithin writes the head, and as much of the sections as the size allows.
func writeWithin(w io.Writer, options MarkdownOptions, head string, sections []*section) error {
	size := cmp.Or(options.MaxSize, defaultSize)
	if size < minSize {
		return diag.Errorf(diag.Usage, "a Markdown size of %d is too small", size).WithFix("give at least %d", minSize)
	}
	room := budget(size - len(head) - len(shortened(math.MaxInt32)))
	room.allot(sections)

	var out strings.Builder
	out.WriteString(head)
	omitted := 0
	for _, s := range sections {
		omitted += s.write(&out)
	}
	out.WriteString(ifAny(omitted, shortened(omitted)))
	_, err := io.WriteString(w, strings.TrimPrefix(out.String(), "\n"))
	return err
}

func shortened(lines int) string {
	return "\n_Shortened to fit, by " + plural(lines, "line") + ". The text and JSON reports have them all._\n"
}

// markdownHead is never cut. It holds numbers and fixed words alone.
func (d document) markdownHead() (head string) {
	if d.analysis != nil && d.Errored {
		head += "\n> [!CAUTION]\n> **" + erroredWarning + "**\n"
	}
	for _, c := range d.conclusions() {
		head += "\n" + join("\n", "**"+c.headline+"**", c.addition) + "\n"
	}
	if d.analysis != nil && d.AppliedOutputs != nil {
		head += "\n**" + d.Counts.appliedSummary() + "**\n"
	}
	if d.Diagnostics.Err() != nil {
		head += "\n**There are errors.**\n"
	}
	return head
}

func (d document) sections() []*section {
	errors, remarks := diagnosticSections(d.Diagnostics)
	all := []*section{errors}
	if d.origin.Root != "" { // one pull request may have a comment for each of several
		const longest = 100
		text := fmt.Sprintf("Root module %s, workspace %s.", code(shorten(d.origin.Root, longest)), code(shorten(d.origin.Workspace, longest)))
		all = []*section{paragraph(rankDestructive, text), errors}
	}
	if d.analysis != nil {
		all = append(all, d.changeSections()...)
	}
	for _, c := range d.conclusions() {
		all = append(all, mapped(c.grounds, list.section)...)
	}
	if d.analysis != nil {
		all = append(all, d.analysisSections()...)
	}
	all = append(all, remarks)
	if d.Scope != nil {
		all = append(all, d.Scope.sections(d.values.verbose)...)
	}
	if d.command != "" {
		// The indent keeps a command from closing its fence.
		command := strings.ReplaceAll(quote.Terminal(d.command), "\n```", "\n    ```")
		all = append(all, paragraph(rankVerdict, "To apply:\n\n```sh\n"+command+"\n```"))
	}
	return all
}

// changeSections show every heading, and the most dangerous values that fit on a screen. The others follow, folded.
func (d document) changeSections() []*section {
	destructive, others := partition(d.changeEntries(), entry.isDestructive)
	othersTitle := "Changes"
	if len(destructive) > 0 {
		othersTitle = "Other changes"
	}
	view := screen{linesLeft: screenLines}
	inView := func(title string, entries []entry, r, detailRank rank) *section {
		return diffSection(title, view.show(entries, detailRank), r, false)
	}
	sections := []*section{
		inView("Destructive changes", destructive, rankDestructive, rankDestructiveDetail),
		inView(othersTitle, others, rankChanges, rankDetail),
		inView("Actions to invoke", d.invocationEntries(), rankChanges, rankDetail),
		inView("Changes to Outputs", d.outputEntries(), rankChanges, rankDetail),
		inView("Outputs that have changed", d.appliedEntries(), rankChanges, rankDetail),
	}
	return append(sections, diffSection("Values of the changes above", view.folded, rankDetail, true))
}

func (d document) analysisSections() []*section {
	var cascades []item
	for i, cascade := range d.chains() {
		text := fmt.Sprintf("- %s, which %s\n", code(stepLine(cascade.Steps[0])), reach(cascade))
		if i < maxDiagrams {
			text += diagram(cascade.Steps)
		}
		cascades = append(cascades, item{text: text})
	}
	sections := []*section{listSection("Cascades", cascades, rankNotes, lineCount(cascades) > 2*shortSection)}
	sections = append(sections, mapped(d.planLists(), list.section)...)
	title, drift, rest := d.shownDrift()
	items := mapped(drift, func(e entry) item { return e.item(rankDetail) })
	sections = append(sections, diffSection(title, items, rankNotes, !d.isAboutDrift() && lineCount(items) > shortSection))
	if rest != "" {
		sections = append(sections, paragraph(rankNotes, rest+"."))
	}
	return sections
}

func diagnosticSections(all diag.List) (errors, remarks *section) {
	failures, others := partition(all, func(d diag.Diagnostic) bool { return d.Severity == diag.Error })
	items := mapped(others, diagnosticItem)
	return listSection("Errors", mapped(failures, diagnosticItem), rankVerdict, false),
		listSection("Warnings and notes", items, rankVerdict, lineCount(items) > shortSection)
}

func diagnosticItem(problem diag.Diagnostic) item {
	heading, lines := diagnosticText(problem)
	lines = slices.DeleteFunc(mapped(lines, strings.TrimSpace), func(text string) bool { return text == "" })
	detail := mapped(lines, func(text string) string { return "  " + bullet(text) })
	return item{text: bullet(heading), detail: detail, detailRank: rankDestructiveDetail}
}

// sections give the scope in numbers, and name only what the reader did not ask for.
func (s *scope) sections(verbose bool) []*section {
	if s.isEverything() {
		return []*section{paragraph(rankNotes, "**Scope:** everything.")}
	}
	text := fmt.Sprintf("**Scope:** %d may change, %d only read, %s loaded.", max(s.Size.Write, len(s.Write)), max(s.Size.Read, len(s.Read)), plural(len(s.Validation), "other block"))
	if len(s.StaleDependents)+len(s.StaleOutputs) > 0 {
		stale := slices.Concat(s.StaleDependents, mapped(s.StaleOutputs, func(name string) string { return "output." + name }))
		text += "\nMay be left stale: " + quote.List(mapped(stale, code), 5) + "."
	}
	if len(s.Excluded) > 0 {
		text += "\nExcluded: " + quote.List(mapped(s.Excluded, code), 5) + "."
	}
	explained := 0
	if verbose {
		explained = math.MaxInt
	}
	sets := s.sets(explained, false)
	sections := []*section{sets.widened.list().section(), paragraph(rankNotes, text)}
	if verbose {
		for _, set := range []scopeSet{sets.write, sets.excluded, sets.read, sets.validation, sets.staleDependents, sets.staleOutputs} {
			sections = append(sections, listSection(set.title, set.list().items(), rankScope, true))
		}
	}
	return sections
}

func (set scopeSet) list() list {
	return list{set.title, rankNotes, mapped(set.members, func(m scopeMember) string { return join(": ", m.name, m.reason) })}
}

func (l list) items() []item {
	return mapped(l.lines, func(text string) item { return item{text: bullet(text)} })
}

func (l list) section() *section {
	return listSection(l.title, l.items(), l.rank, l.rank > rankVerdict && len(l.lines) > shortSection)
}

func lineCount(items []item) (n int) {
	for _, it := range items {
		n += strings.Count(it.text, "\n") + len(it.detail)
	}
	return n
}

func paragraph(r rank, text string) *section {
	return &section{items: []item{{text: "\n" + text + "\n"}}, rank: r}
}

func listSection(title string, items []item, r rank, folded bool) *section {
	s := &section{items: items, rank: r, cutMark: "- "}
	s.opening = fmt.Sprintf("\n#### %s (%d)\n\n", title, len(items))
	if folded {
		s.opening = fmt.Sprintf("\n<details><summary>%s (%d)</summary>\n\n", title, len(items))
		s.closing = "\n</details>\n"
	}
	return s
}

// diffSection puts its items in a block of code. Each line there starts with a
// mark or a deep indent, so none can close the fence.
func diffSection(title string, items []item, r rank, folded bool) *section {
	s := listSection(title, items, r, folded)
	s.opening += "```diff\n"
	s.closing = "```\n" + s.closing
	s.cutMark = "#     "
	return s
}

// item puts the marks in the first column, by which a diff is coloured.
func (e entry) item(detailRank rank) item {
	first := symbol(e.action)
	switch e.action {
	case plan.CreateThenDelete: // it must not be green
		first = symbol(plan.DeleteThenCreate)
	case plan.NoOp:
		first = "     "
	}
	it := item{text: first + " " + quote.Line(e.heading) + "\n", detailRank: detailRank}
	for _, l := range e.lines {
		indent := "     "
		if l.inString {
			indent += "    "
		}
		it.detail = append(it.detail, string(l.mark)+indent+quote.Line(l.text)+"\n")
	}
	return it
}

// code returns text as a code span, in which no markup, link or mention works.
func code(text string) string {
	text = quote.Line(shorten(text, maxValue))
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func bullet(text string) string { return "- " + code(text) + "\n" }
