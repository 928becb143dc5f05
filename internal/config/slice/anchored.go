package slice

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

// Under -target the engines plan a root output only if it reads a resource, and none that is not targeted. So one that reads none becomes
//
//	output "stage" { value = local.tfclosure_anchor ? null : var.stage }
//
// where that local value is false, and reads a resource without instances. Without the local value
// between the two, OpenTofu would leave the output out of the apply.

const anchorFile, anchorText = "tfclosure_anchor.tf", `resource "terraform_data" "tfclosure_anchor" { count = 0 }
locals { tfclosure_anchor = [false, terraform_data.tfclosure_anchor][0] }
`

// Anchor returns the resource that a target must name for the outputs of Request.Anchored.
func Anchor() target.Block {
	return target.NewBlock(target.Address{}, target.Resource, "terraform_data.tfclosure_anchor")
}

// CanAnchor reports whether a block is a root output that reads no resource, and is in native syntax.
func CanAnchor(t *config.Tree, output target.Block) bool {
	declared := t.Declared(output)
	if output.Kind() != target.Output || !output.Module().IsRoot() || declared == nil || declared.HasJSON() {
		return false
	}
	for e := range t.Graph.Upstream(output) {
		if e.To.Kind().IsResource() {
			return false
		}
	}
	return true
}

// anchor only puts text before the value, which keeps the lines even of a heredoc.
func (e *editor) anchor(block *hclsyntax.Block) {
	value := block.Body.Attributes["value"]
	if block.Type == "output" && value != nil && slices.Contains(e.anchored, target.NewBlock(e.in.Address, target.Output, firstLabel(block.Labels))) {
		start := value.EqualsRange.End.Byte
		e.edits = slices.Insert(e.edits, 0, edit{start, start, " local.tfclosure_anchor ? null :"})
	}
}
