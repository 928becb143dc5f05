package slice

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// editor collects changes to a piece of source. None adds or removes a line.
type editor struct {
	syntax.Scope
	filter
	src   []byte
	edits []edit
}

type edit struct {
	start, end int
	text       string
}

func (e *editor) newlines(r hcl.Range) string {
	return strings.Repeat("\n", bytes.Count(r.SliceBytes(e.src), []byte("\n")))
}

func (e *editor) replace(r hcl.Range, text string) {
	e.edits = append(e.edits, edit{r.Start.Byte, r.End.Byte, text})
}

func (e *editor) result() []byte {
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out []byte
	done := 0
	for _, change := range e.edits {
		out = append(append(out, e.src[done:change.start]...), change.text...)
		done = change.end
	}
	return append(out, e.src[done:]...)
}
