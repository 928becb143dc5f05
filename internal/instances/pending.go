package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// Pending is where the state is out of step with the declared resources.
type Pending struct {
	// Unsettled holds the instances that are tainted, have a deposed object, or have lost their key.
	Unsettled []Edit
	// Missing holds those that the state lacks, or may lack.
	Missing []target.Address
	// Outputs holds the root outputs that the state lacks, and that may not be null.
	Outputs []string
}

// What the state shows of an instance.
const (
	Undeclared = "the configuration no longer has it"
	Missing    = "the state lacks it"
)

// Pending compares the keys of every managed resource with those in the state.
func (m *Model) Pending() Pending {
	m.Edits()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending == nil {
		m.pending = new(m.findPending())
	}
	return *m.pending
}

func (m *Model) findPending() Pending {
	// Where keys depend on other resources, the state's values tell which there are while those
	// do not change. If one does, its dependents are selected anyway. No key from there is ever shown.
	recorded := m.source.Recording(m.stored.attributesOf)

	var pending Pending
	for node := range m.tree.Graph.Nodes(target.Resource) {
		whole, stored := addressOf(node.Block), m.stored.of(node.Block)
		for _, instance := range stored.instances {
			if flaw := stored.objects[instance].flaw; flaw != "" {
				pending.Unsettled = append(pending.Unsettled, Edit{instance, flaw})
			}
		}
		s := surveyAll(m.root, node.Block)
		for _, leftover := range m.leftovers(whole, s) {
			pending.Unsettled = append(pending.Unsettled, Edit{leftover, Undeclared})
		}
		for _, at := range s.sites {
			if address := at.instance(); !m.edits.proves(Subject{Block: node.Block, At: address}) && m.mayDiffer(address, s.open, recorded) {
				pending.Missing = append(pending.Missing, address)
			}
		}
	}
	storedOutputs := slices.Sorted(m.stored.state.Outputs())
	for _, name := range m.tree.Root.Module.Names(target.Output) {
		if _, found := slices.BinarySearch(storedOutputs, name); found || m.edits.proves(Subject{Block: target.NewBlock(target.Address{}, target.Output, name)}) {
			continue
		}
		if v, known := recorded.Named(target.Output, name).Value.Known(); !known || !v.IsNull() {
			pending.Outputs = append(pending.Outputs, name)
		}
	}
	return pending
}

// mayDiffer reports whether the state may have other instances than the configuration at an address.
func (m *Model) mayDiffer(address target.Address, open bool, recorded *eval.Scope) bool {
	if !open {
		return !m.stored.has(address)
	}
	s := surveyAt(recorded, address)
	if s.open {
		return len(m.stored.within(address)) == 0
	}
	isMissing := func(at site) bool { return !m.stored.has(at.instance()) }
	return slices.ContainsFunc(s.sites, isMissing) || len(m.leftovers(address, s)) > 0
}
