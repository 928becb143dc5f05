package values

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

// Body returns a declaration of the module at one place in the tree, as the evaluator sees it, or nil.
func (s *Source) Body(in *config.Call, kind target.Kind, name string) *hclsyntax.Body {
	return module{call: in, parser: s.root.parser}.Body(kind, name)
}

// BlockAt parses one top-level block of a file that has been summarised. It returns nil if there is none there.
func BlockAt(origin config.Origin) *hclsyntax.Block { return new(parser).blockAt(origin) }
