package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Cause is the kind of reason why a block counts as changed. Package tfconfig describes each.
type Cause string

// The causes.
const (
	Added           Cause = "added"
	Edited          Cause = "edited"
	ValueChanged    Cause = "value-changed"
	FileChanged     Cause = "file-changed"
	ProviderChanged Cause = "provider-changed"
	Rewired         Cause = "rewired"
	Volatile        Cause = "volatile"
	Unbounded       Cause = "unbounded"
)

// Reason says why a block counts as changed. Detail holds names, and never a value.
type Reason struct {
	Cause  Cause
	Detail string
}

// reasonFor returns the zero Reason for a block that is the same in both trees.
func (c *comparison) reasonFor(node graph.Node) Reason {
	was, existed := c.older.Graph.Node(node.Block)
	if !existed {
		return Reason{Cause: Added}
	}
	if c.older.of(was) != c.newer.of(node) {
		return c.reasonForEdit(node)
	}
	if c.providers[node.Provider] {
		return Reason{ProviderChanged, node.Provider}
	}
	// Which providers a module uses is not known until it is installed.
	if node.Opaque && node.Block.Kind() == target.Module && len(c.providers) > 0 {
		return Reason{ProviderChanged, strings.Join(slices.Sorted(maps.Keys(c.providers)), ", ")}
	}
	return c.reasonInFiles(node.Block)
}

func (c *comparison) reasonForEdit(node graph.Node) Reason {
	b := node.Block
	if names := differingKeys(c.older.arguments(b), c.newer.arguments(b)); len(names) > 0 {
		return Reason{Edited, strings.Join(names, ", ")}
	}
	switch {
	case c.older.locked[node.Provider] != c.newer.locked[node.Provider]:
		return Reason{ProviderChanged, node.Provider}
	case b.Kind() == target.Variable && b.Module().IsRoot():
		return Reason{Cause: ValueChanged}
	}
	return Reason{Cause: Rewired}
}

// arguments returns a digest for each argument, and each type of nested block, that defines b.
func (m *meaning) arguments(b target.Block) map[string]summary.Digest {
	digests := map[string]summary.Digest{}
	m.VisitParts(b, func(_ *config.Call, p *summary.Part) {
		digests[p.Name] = digests[p.Name].Add(p.Name).Mix(p.Digest)
	})
	return digests
}

func differingKeys[V comparable](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	keys = slices.DeleteFunc(keys, func(key string) bool { return a[key] == b[key] })
	slices.Sort(keys)
	return slices.Compact(keys)
}

// reasonInFiles prefers a file that has changed to what is volatile, since only that is an edit.
func (c *comparison) reasonInFiles(b target.Block) (found Reason) {
	for _, read := range c.newer.reads(b) {
		if read.Kind == summary.ReadsUnknown {
			c.computed = append(c.computed, b)
			if c.skipsComputed {
				continue
			}
		}
		reason := c.reads.Get(read, func() Reason { return c.compareFiles(read) })
		if reason.Cause == FileChanged {
			return reason
		}
		found = cmp.Or(reason, found)
	}
	return found
}

func (c *comparison) compareFiles(read summary.Read) Reason {
	switch {
	case read.Kind == summary.ReadsClock:
		return Reason{Volatile, "a function such as timestamp or uuid"}
	case c.older.isOutside(read):
		return Reason{Volatile, "a file outside the tree"}
	case c.skipsFiles:
		return Reason{}
	}
	before, comparedBefore := c.older.treeDigest(read)
	after, comparedAfter := c.newer.treeDigest(read)
	switch {
	case before == after && comparedBefore && comparedAfter:
		return Reason{}
	case read.Kind == summary.ReadsUnknown:
		return Reason{Cause: FileChanged}
	}
	return Reason{FileChanged, read.Path}
}

// removedBlocks returns the declarations that only the older tree has.
func removedBlocks(older, newer *config.Tree) []target.Block {
	var removed []target.Block
	for node := range older.Graph.Nodes() {
		if older.Declared(node.Block) != nil && newer.Declared(node.Block) == nil {
			removed = append(removed, node.Block)
		}
	}
	slices.SortFunc(removed, target.Block.Compare)
	return removed
}
