package eval

// A terraform_data gives back its input. Modules pass a file's path through one, so that the file is read only after something has built it:
//
//	resource "terraform_data" "built" { input = "app.zip" }
//	locals { hash = filemd5(terraform_data.built.output) }
//
// The path stays unknown. But while that resource has no change, the file is app.zip and not just any, so an edit to another file leaves the hash alone.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// resourceInstance is an instance of a resource or a data source.
type resourceInstance struct {
	block      *Block
	key        target.Key
	attributes *Value // once they are worked out
}

// applied returns what the instance's attributes are once it is applied, or nil if they are not its input.
func (e *resourceInstance) applied() *Value {
	b := e.block
	if b.kind != target.Resource || !strings.HasPrefix(b.name, "terraform_data.") {
		return nil
	}
	input := b.body().Attributes["input"]
	if e.attributes != nil || input == nil || slices.ContainsFunc(b.body().Blocks, ignoresChanges) {
		return e.attributes
	}
	e.attributes = givenUp(input.SrcRange) // what a cycle finds
	v := b.Evaluate(e.key, input.Expr).Value
	both := []entry{{key: target.StringKey("input"), value: v}, {key: target.StringKey("output"), value: v}}
	e.attributes = &Value{constant: cty.DynamicVal, items: collect(false, both)}
	return e.attributes
}

func ignoresChanges(nested *hclsyntax.Block) bool {
	return nested.Body.Attributes["ignore_changes"] != nil
}

// maxRelays bounds the work on a path, and so ends a cycle.
const maxRelays = 32

// onceApplied returns what is known of a value if the terraform_data that it comes from has no change.
func (f *frame) onceApplied(v *Value) *Value {
	f.steps++
	switch {
	case f.steps > maxRelays:
		return v
	case v.instance != nil:
		return cmp.Or(v.instance.applied(), v)
	case v.operation != indexing:
		return v
	}
	whole := f.onceApplied(v.operands[0])
	if whole == v.operands[0] {
		return v
	}
	return f.onceApplied(f.index(whole, v.operands[1], hcl.Range{}))
}

// readingUnknownPath completes the call of a file function whose path is not known.
func (f *frame) readingUnknownPath(call *Value, function string, arguments []*Value) *Value {
	apart := &frame{Scope: f.Scope, templates: f.templates, loops: f.loops} // what this touches is none of the engine's needs
	path := apart.onceApplied(arguments[0])
	content := apart.fileFunction(function, append([]*Value{path}, arguments[1:]...))
	if content == nil {
		return call.with(readsAnyFile)
	}
	f.files = append(f.files, apart.files...)
	call.operands = append(slices.Clip(call.operands), content)
	return call
}
