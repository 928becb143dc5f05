package slice

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Filter keeps some keys of a for_each or, with Except, all but those.
type Filter struct {
	Keys   []string
	Except bool
}

// filterKeys wraps a block's for_each, if the request has a filter for it. The
// engine still evaluates the original, so each.value and the keys' existence are its own.
func (e *editor) filterKeys(block *hclsyntax.Block) {
	typ, _ := syntax.TypeOf(block.Type)
	filter, filtered := e.filters[target.NewBlock(e.in.Address, typ.Kind, strings.Join(block.Labels, "."))]
	forEach := block.Body.Attributes["for_each"]
	if !filtered || forEach == nil {
		return
	}
	keys := make([]string, len(filter.Keys))
	for i, key := range filter.Keys {
		keys[i] = quoted(key)
	}
	condition := "contains([" + strings.Join(keys, ", ") + "], k)"
	if filter.Except {
		condition = "!" + condition
	}
	start, end := forEach.EqualsRange.End.Byte, forEach.SrcRange.End.Byte
	e.edits = append(e.edits, edit{start, start, " { for k, v in ("}, edit{end, end, ") : k => v if " + condition + " }"})
}
