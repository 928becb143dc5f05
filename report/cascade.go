package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
)

// chains returns the cascades that have more than a root.
func (d document) chains() []plan.Cascade {
	return slices.DeleteFunc(slices.Clone(d.Cascades), func(c plan.Cascade) bool { return len(c.Steps) < 2 })
}

func reach(c plan.Cascade) string {
	if c.Size == 0 {
		return "defers " + plural(len(c.Steps)-1, "read")
	}
	return "changes " + plural(c.Size, "more resource")
}

var causes = map[plan.Cause]string{
	plan.CauseDrift:      "it has drifted",
	plan.CauseTainted:    "it is tainted",
	plan.CauseRequested:  "-replace asks for it",
	plan.CauseTrigger:    "replace_triggered_by",
	plan.CauseDependency: "it waits for a pending change",
	plan.CauseUntraced:   "its cause lies behind a local value",
}

// tellingAttributes are those that explain a step. The others are with the change itself.
func tellingAttributes(step plan.Step) []plan.Attribute {
	anyKnown := slices.ContainsFunc(step.Attributes, func(a plan.Attribute) bool { return !a.Unknown })
	return slices.DeleteFunc(slices.Clone(step.Attributes), func(a plan.Attribute) bool {
		if step.Link.Argument != "" {
			return !step.Action.Replaces() && !plan.Path{}.Attr(step.Link.Argument).Contains(a.Path)
		}
		return a.Unknown && anyKnown
	})
}

func whatChanges(step plan.Step) string {
	const most = 3
	parts := []string{causes[step.Cause]}
	attributes := tellingAttributes(step)
	for _, a := range attributes[:min(len(attributes), most)] {
		if a.Unknown {
			parts = append(parts, a.Path.String()+" became unknown")
		} else {
			parts = append(parts, a.Path.String()+" changed")
		}
	}
	if len(attributes) > most {
		parts = append(parts, plural(len(attributes)-most, "more attribute"))
	}
	return join(", ", parts...)
}

func stepLine(step plan.Step) string {
	parts := []string{whatChanges(step)}
	if link := step.Link; link.Reference != "" {
		via := "via " + link.Reference
		if len(link.Edges) > 0 {
			via += place(link.Edges[0])
		}
		parts = append(parts, via)
	}
	if step.Depth > 0 && !step.Link.Proven {
		parts = append(parts, "link not proven")
	}
	return join(": ", symbol(step.Action)+" "+step.Address.String(), join(", ", parts...))
}

// branches draws the tree to the left of each step. It goes backwards, since a
// line runs down from a step only if a sibling follows.
func branches(steps []plan.Step) []string {
	const maxIndent = 12
	drawn, follows := make([]string, len(steps)), map[int]bool{}
	for i, step := range slices.Backward(steps) {
		for depth := 1; depth < min(step.Depth, maxIndent+1); depth++ {
			if follows[depth] {
				drawn[i] += "│  "
			} else {
				drawn[i] += "   "
			}
		}
		switch {
		case step.Depth == 0:
		case follows[step.Depth]:
			drawn[i] += "├─ "
		default:
			drawn[i] += "└─ "
		}
		if step.Depth > maxIndent {
			drawn[i] += fmt.Sprintf("(depth %d) ", step.Depth)
		}
		follows[step.Depth] = true
		follows[step.Depth+1] = false
	}
	return drawn
}

// diagram draws the start of a cascade in Mermaid. A link that is not proven is dotted.
func diagram(steps []plan.Step) string {
	const maxNodes = 40
	const maxDepthAcross = 3 // a wider picture is shrunk until it cannot be read
	var b strings.Builder
	direction := "LR"
	if slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Depth > maxDepthAcross }) {
		direction = "TD"
	}
	b.WriteString("\n```mermaid\nflowchart " + direction + "\n")
	var ancestors []int
	for i, step := range steps[:min(len(steps), maxNodes)] {
		verb := cmp.Or(string(step.Action.Effect()), string(step.Action))
		fmt.Fprintf(&b, "  n%d[\"%s<br>%s\"]\n", i, quote.Mermaid(verb), quote.Mermaid(shorten(step.Address.String(), 120)))
		if step.Depth > 0 {
			arrow := "-.->"
			if step.Link.Proven {
				arrow = "-->"
			}
			label := cmp.Or(step.Link.Argument, whatChanges(step), "reference")
			fmt.Fprintf(&b, "  n%d %s|\"%s\"| n%d\n", ancestors[step.Depth-1], arrow, quote.Mermaid(shorten(label, 120)), i)
		}
		ancestors = append(slices.Clip(ancestors[:step.Depth]), i)
	}
	if len(steps) > maxNodes {
		fmt.Fprintf(&b, "  more[\"and %d more\"]\n  n0 -.- more\n", len(steps)-maxNodes)
	}
	b.WriteString("```\n\n")
	return b.String()
}
