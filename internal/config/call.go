package config

import (
	"cmp"
	"path"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Call is a module at one place in the tree.
type Call struct {
	Address   target.Address
	Module    *Module
	Parent    *Call
	Block     *Block // the module block in parent
	Record    ManifestRecord
	Recorded  bool // init has installed it
	Local     bool // it is in the tree of the root module, not downloaded
	Opaque    bool // it is not installed, so its Module is empty
	Children  map[string]*Call
	providers []usedProvider
}

// node returns the call's module block.
func (c *Call) node() target.Block { return c.Block.in(c.Parent.Address) }

// contents returns the node for all that is in the module. For one that is not installed, that is the call.
func (c *Call) contents() target.Block {
	if c.Opaque {
		return c.node()
	}
	return target.NewBlock(c.Parent.Address, target.ModuleContents, c.Block.Name)
}

// IsCallArgument reports whether an argument of a module block sets a variable, and is no meta-argument.
func IsCallArgument(name string) bool {
	switch name {
	case "source", "version", "count", "for_each", "depends_on", "providers", "ignore_nested_deprecations":
		return false
	}
	return !strings.HasPrefix(name, "lifecycle.") && !strings.HasPrefix(name, summary.PassedProvider)
}

// argument returns what c's module block passes for a variable.
func (c *Call) argument(name string) *summary.Part {
	if c.Parent == nil {
		return nil
	}
	if IsCallArgument(name) {
		return cmp.Or(c.Block.Part(name), c.Block.Part(summary.EscapedArgument+name))
	}
	return c.Block.Part(summary.EscapedArgument + name)
}

// PathOf returns the path that an expression in c reads, as seen from the root module.
func (c *Call) PathOf(r summary.Read) string {
	if r.InModule {
		return path.Join(c.Record.Dir, r.Path)
	}
	return path.Clean(r.Path)
}
