package slice

import (
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/target"
)

// Backend returns the files of a root module that reaches the tree's state, and has
// no resource, module or provider. Inputs are the variables and local values that it keeps.
func Backend(t *config.Tree, inputs []target.Block, realRoot RealRoot) (map[string][]byte, error) {
	c := cutter{Tree: t, kept: map[target.Block]bool{}, realRoot: realRoot, keepsBackend: true}
	var blocks []*config.Block
	for _, b := range inputs {
		c.kept[b] = b.Kind() == target.Local // a variable then loses its validations
		blocks = append(blocks, t.Declared(b))
	}
	return c.module(t.Root, blocks)
}
