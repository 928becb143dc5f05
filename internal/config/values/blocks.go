package values

import (
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Body returns a declaration of the module at one place in the tree, as the evaluator sees it, or nil.
func (s *Source) Body(in *config.Call, kind target.Kind, name string) *hclsyntax.Body {
	return module{call: in, parser: s.root.parser}.Body(kind, name)
}

// BlockAt parses one top-level block of a file that has been summarised. It returns nil if there is none there.
func BlockAt(origin config.Origin) *hclsyntax.Block { return new(parser).blockAt(origin) }

// Shared keeps parsed blocks for all the roots that call a module. It is safe for concurrent use.
type Shared struct{ blocks sync.Map }

// Share makes the source take the blocks of modules outside its root from shared.
func (s *Source) Share(shared *Shared) { s.root.shared = shared }

// parse returns the block at origin or, in JSON syntax, all of its file. A nil Shared keeps nothing.
func (s *Shared) parse(origin config.Origin) hclsyntax.Blocks {
	file := origin.File
	if s == nil || !strings.HasPrefix(file.Name, "../") || file.IsJSON() {
		return origin.Parse()
	}
	type place struct {
		file, text string
		top        summary.Span
	}
	key := place{file.Name, string(file.Src[origin.Top.Start:origin.Top.End]), origin.Top}
	parsed, _ := s.blocks.LoadOrStore(key, sync.OnceValue(origin.Parse))
	return parsed.(func() hclsyntax.Blocks)()
}
