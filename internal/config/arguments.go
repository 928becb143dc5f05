package config

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// argumentRange returns where a block sets an argument. A summary has no place for one, so the block is parsed again.
func (t *Tree) argumentRange(block target.Block, name string) diag.Range {
	declared := t.Declared(block)
	if declared == nil || declared.Part(name) == nil {
		return diag.Range{}
	}
	origin := declared.Origin
	for _, override := range declared.Overrides {
		if override.File == declared.Part(name).File {
			origin = override
		}
	}
	if origin.File.IsJSON() {
		return diag.Range{}
	}
	body, err := hclsafe.Parse(origin.File.Src[origin.Top.Start:origin.Top.End], origin.File.Name)
	if err != nil || len(body.Blocks) != 1 {
		return diag.Range{}
	}
	inFile := func(within hcl.Range) diag.Range {
		at := hclsafe.Range(within)
		at.Line += int(origin.Top.Line) - 1
		at.EndLine += int(origin.Top.Line) - 1
		return at
	}
	if attribute := body.Blocks[0].Body.Attributes[name]; attribute != nil {
		return inFile(attribute.SrcRange)
	}
	for _, nested := range body.Blocks[0].Body.Blocks {
		if nested.Type == name || nested.Type == "dynamic" && len(nested.Labels) == 1 && nested.Labels[0] == name {
			return inFile(nested.Range())
		}
	}
	return diag.Range{}
}
