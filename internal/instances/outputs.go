package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// Showable returns those of the root outputs that can be planned without a larger read set. Some of each
// resource that such an output reads is planned, and the state has whatever else the output needs.
func (m *Model) Showable(outputs, blocks []target.Block, planned target.Set) []target.Block {
	m.mu.Lock()
	defer m.mu.Unlock()
	unplanned := eval.NewSearch(func(read eval.Read) bool {
		if !read.Presence && m.hasUnreadData(read.Address, planned) {
			return true
		}
		if read.Presence || planned.Overlaps(read.Address.Unkeyed()) {
			return false
		}
		return isStored(read.Address.Block()) && len(m.instancesIn(read.Address)) > 0
	})
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(output target.Block) bool {
		return unplanned.In(m.root.Named(target.Output, output.Name()).Value.Reads()) != nil
	})
	if len(outputs) == 0 || m.lackingWith(outputs, blocks, planned) == 0 {
		return outputs
	}
	anyway := m.lackingWith(nil, blocks, planned)
	return slices.DeleteFunc(outputs, func(output target.Block) bool {
		return m.lackingWith([]target.Block{output}, blocks, planned) > anyway
	})
}

// hasUnreadData reports whether a selector holds a data source that is not planned. The state may have an old result of it.
func (m *Model) hasUnreadData(selector target.Address, planned target.Set) bool {
	isUnread := func(instance target.Address) bool { return !planned.Contains(instance) }
	return slices.ContainsFunc(m.declaredIn(selector), func(address target.Address) bool {
		return address.Kind() == target.Data && slices.ContainsFunc(m.instancesIn(address), isUnread)
	})
}

func (m *Model) lackingWith(outputs, blocks []target.Block, planned target.Set) int {
	all := slices.Concat(blocks, outputs)
	for e := range m.tree.Graph.Upstream(outputs...) {
		all = append(all, e.To)
	}
	slices.SortFunc(all, target.Block.Compare)
	l := m.newLayer(newSliceBlocks(slices.Compact(all)), planned)
	l.settle()
	return len(l.lacking())
}
