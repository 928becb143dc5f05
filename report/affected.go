package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/target"
)

// Affected shows what [stack.Affected] has found.
type Affected struct {
	stack.Impact
}

const noTransaction = "There is no transaction across states. Apply each stage before you plan the next: until then, a root sees the old outputs."

func (a Affected) stages() int {
	if len(a.Roots) == 0 {
		return 0
	}
	return slices.MaxFunc(a.Roots, func(x, y stack.AffectedRoot) int { return cmp.Compare(x.Stage, y.Stage) }).Stage + 1
}

func (a Affected) headline() string {
	total := plural(len(a.Roots)+len(a.Unaffected), "root")
	if len(a.Roots) == 0 {
		return fmt.Sprintf("Affected: none of %s.", total)
	}
	return fmt.Sprintf("Affected: %d of %s, in %s.", len(a.Roots), total, plural(a.stages(), "stage"))
}

// affectedLines returns the blocks, or the whole root, each with its reason.
func affectedLines(root stack.AffectedRoot) (lines []line) {
	if root.Reason != nil {
		lines = []line{{text: "everything: the root " + root.Reason.String()}}
		if root.Deleted {
			lines[0].mark = removed
		}
	}
	for _, block := range root.Removed {
		reason := "is removed"
		if readers := root.Readers[block]; len(readers) > 0 {
			reason += ", and is read by " + quote.List(readers, len(readers))
		}
		lines = append(lines, line{mark: removed, text: block.String() + ": " + reason})
	}
	blocks, _ := root.Changed()
	for _, block := range blocks {
		lines = append(lines, line{text: join(": ", block.String(), reasonText(block, root.Reasons[block]))})
	}
	return lines
}

func reasonText(block target.Block, reason stack.Reason) string {
	text := reason.String()
	if reason.Cause != "" && reason.Origin != block {
		text = fmt.Sprintf("depends on %s, which %s", reason.Origin, text)
	}
	if !reason.Range.IsZero() {
		text += " (" + reason.Range.String() + ")"
	}
	return text
}

// WriteText writes the roots stage by stage, with each block and its reason, and then the diagnostics.
func (a Affected) WriteText(w io.Writer, options TextOptions) error {
	t := &terminal{TextOptions: options, out: bufio.NewWriter(w)}
	for i, root := range a.Roots {
		if i == 0 || a.Roots[i-1].Stage != root.Stage {
			t.paragraph(bold, fmt.Sprintf("Stage %d", root.Stage))
		}
		heading := root.Dir
		if len(root.After) > 0 {
			heading += " (after " + quote.List(root.After, t.most(shortList)) + ")"
		}
		t.line(bold, 2, heading)
		for _, l := range affectedLines(root) {
			t.line(markStyles[l.mark], 4, l.text)
		}
		if len(root.Volatile) > 0 {
			t.line(faint, 4, "May differ in every run, edit or not: "+quote.List(root.Volatile, t.most(shortList)))
		}
	}
	t.diagnostics(a.Diagnostics)
	t.paragraph(bold, a.headline())
	if a.stages() > 1 {
		t.line(plain, 0, noTransaction)
	}
	return t.out.Flush()
}

// WriteMarkdown writes the roots for a pull request. Where it exceeds its size, it drops
// blocks before roots, and counts each cut. Too small a size gives [diag.Usage].
func (a Affected) WriteMarkdown(w io.Writer, options MarkdownOptions) error {
	head := "**" + a.headline() + "**\n"
	if a.stages() > 1 {
		head += "\n" + noTransaction + "\n"
	}
	errors, remarks := diagnosticSections(a.Diagnostics)
	return writeWithin(w, options, head, append(a.stageSections(), errors, remarks))
}

func (a Affected) stageSections() []*section {
	byStage := map[int][]item{}
	for _, root := range a.Roots {
		heading := "- " + code(root.Dir)
		if len(root.After) > 0 {
			heading += ", after " + quote.List(mapped(root.After, code), 5)
		}
		next := item{text: heading + "\n", detailRank: rankChanges}
		for _, l := range affectedLines(root) {
			next.detail = append(next.detail, "  "+bullet(l.text))
		}
		byStage[root.Stage] = append(byStage[root.Stage], next)
	}
	return mapped(slices.Sorted(maps.Keys(byStage)), func(stage int) *section {
		return listSection(fmt.Sprintf("Stage %d", stage), byStage[stage], rankDestructive, lineCount(byStage[stage]) > screenLines)
	})
}

// WriteMermaid writes a flowchart, in which an arrow leads from a root to one that comes after it.
// A root shows its first few blocks, each with its reason.
func (a Affected) WriteMermaid(w io.Writer) error {
	const maxBlocks = 5
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "flowchart LR\n  %%%% %s %s\n", a.headline(), noTransaction)
	index := map[string]int{}
	for i, root := range a.Roots {
		index[root.Dir] = i
		if i == 0 || a.Roots[i-1].Stage != root.Stage {
			fmt.Fprintf(out, "  subgraph s%d[\"Stage %[1]d\"]\n", root.Stage)
		}
		label := quote.Mermaid(root.Dir)
		lines := affectedLines(root)
		for _, l := range lines[:min(len(lines), maxBlocks)] {
			label += "<br>" + quote.Mermaid(l.text)
		}
		if len(lines) > maxBlocks {
			label += fmt.Sprintf("<br>and %d more", len(lines)-maxBlocks)
		}
		fmt.Fprintf(out, "    r%d[\"%s\"]\n", i, label)
		if i == len(a.Roots)-1 || a.Roots[i+1].Stage != root.Stage {
			fmt.Fprintln(out, "  end")
		}
	}
	for i, root := range a.Roots {
		for _, earlier := range root.After {
			fmt.Fprintf(out, "  r%d --> r%d\n", index[earlier], i)
		}
	}
	return out.Flush()
}

// WriteJSON writes the impact as one indented document, whose "roots" a CI matrix can take.
func (a Affected) WriteJSON(w io.Writer) error {
	return writeJSON(w, a.Impact)
}
