package slice

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Filter keeps some keys of a for_each.
type Filter struct {
	Keys []string
	// Form says what the for_each is, if it has all the keys in every module instance of the slice.
	Form Form
}

// Form is the kind of a for_each's value.
type Form uint8

// The forms.
const (
	AnyForm Form = iota
	MapForm
	SetForm
)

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
	// The engines evaluate a for_each again for each instance, so going through all its keys costs the square of them.
	list := "[" + strings.Join(keys, ", ") + "]"
	opener, closer := " [for m in [(", ")] : { for k in "+list+" : k => m[k] }][0]"
	switch filter.Form {
	case SetForm:
		closer = ")] : { for k in " + list + " : k => k }][0]"
	case AnyForm:
		opener, closer = " { for k, v in (", ") : k => v if contains("+list+", k) }"
	}
	start, end := forEach.EqualsRange.End.Byte, forEach.SrcRange.End.Byte
	e.edits = append(e.edits, edit{start, start, opener}, edit{end, end, closer})
}
