package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/target"
)

func TestARootsNameStaysText(t *testing.T) {
	const name = "a\"]`<b>\x1b[2J\nclick"
	found := report.Affected{Impact: stack.Impact{Roots: []stack.AffectedRoot{{Dir: name}, {Dir: "b", Stage: 1, After: []string{name}}}}}
	var text, markdown, mermaid strings.Builder
	require.NoError(t, found.WriteText(&text, report.TextOptions{}))
	require.NoError(t, found.WriteMarkdown(&markdown, report.MarkdownOptions{}))
	require.NoError(t, found.WriteMermaid(&mermaid))
	for _, form := range []string{text.String(), markdown.String(), mermaid.String()} {
		assert.NotContains(t, form, "\x1b")
		assert.NotContains(t, form, "\nclick")
	}
	assert.Contains(t, markdown.String(), "- `` a\"]`<b>")
	assert.NotContains(t, mermaid.String(), "<b>")
}

func TestMarkdownDropsBlocksBeforeRoots(t *testing.T) {
	var found report.Affected
	for i := range 20 {
		root := stack.AffectedRoot{Dir: fmt.Sprint("root", i), Stage: i / 10}
		for k := range 100 {
			root.Blocks = append(root.Blocks, target.NewBlock(target.Address{}, target.Resource, fmt.Sprint("x_y.n", k)))
		}
		found.Roots = append(found.Roots, root)
	}
	var out strings.Builder
	require.NoError(t, found.WriteMarkdown(&out, report.MarkdownOptions{MaxSize: 3000}))
	assert.LessOrEqual(t, out.Len(), 3000)
	assert.Contains(t, out.String(), "`root19`")
	assert.Contains(t, out.String(), "Shortened to fit")
}
