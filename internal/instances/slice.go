package instances

import (
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/target"
)

// Slice is a closure as the engine must be given it. A closure.Scope carries one.
type Slice struct {
	*Model // nil if the closure comes from a graph alone
	// Planned is the write set and the read set.
	Planned target.Set
	// Evaluated holds the values that the engine must evaluate, even where nothing that it plans reads them.
	Evaluated []Subject
	// IsPiece says that nothing else is planned, not even what has only one instance.
	IsPiece bool

	blocks []target.Block
	once   sync.Once
	layout *Layout
}

// Set says what the closure has come to. It is called once, before the slice is shared.
func (s *Slice) Set(m *Model, blocks []target.Block, planned target.Set) {
	s.Model, s.blocks, s.Planned = m, blocks, planned
}

func (s *Slice) hasKeysToCut() bool {
	return s.Model != nil && !s.Planned.Contains(target.Address{}) && (s.IsPiece || slices.ContainsFunc(s.blocks, s.Repeats))
}

// Layout returns nil if the slice has its blocks whole.
func (s *Slice) Layout() *Layout {
	s.once.Do(func() {
		if s.hasKeysToCut() {
			var modules []target.Address
			for _, value := range s.Evaluated {
				modules = append(modules, value.At)
			}
			s.layout = new(s.lay(s.blocks, s.Planned, modules))
		}
	})
	return s.layout
}

// UntargetedLayout returns a layout that keeps the conditions' module instances, and needs no -target.
// It returns nil if only whole blocks can do without.
func (s *Slice) UntargetedLayout(conditions []Condition) *Layout {
	if !s.hasKeysToCut() {
		return nil
	}
	var modules []target.Address
	for _, condition := range conditions {
		if !isStored(condition.Block) {
			modules = append(modules, condition.At)
		}
	}
	if layout := s.lay(s.blocks, s.Planned, modules); len(layout.PartlyPlanned) == 0 {
		return &layout
	}
	return nil
}
