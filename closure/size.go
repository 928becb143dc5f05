package closure

import "github.com/tfclosure/tfclosure/target"

// Size counts the instances of managed resources that the state has, or that are known to come.
type Size struct {
	Write int `json:"write"`
	Read  int `json:"read"`
	All   int `json:"all"`
}

// Size returns how much of the workspace the scope has.
func (s *Scope) Size() Size {
	if s.size == nil {
		return Size{}
	}
	return s.size()
}

func (s *Scope) findSize() Size {
	size := Size{All: s.request.State.Len()}
	seen := map[target.Address]bool{}
	count := func(instance target.Address, isNew bool) {
		if instance.Kind() != target.Resource || seen[instance] || s.excluded.Contains(instance) {
			return
		}
		if seen[instance] = true; s.write.Contains(instance) {
			size.Write++
		} else {
			size.Read++
		}
		if isNew {
			size.All++
		}
	}
	held := s.write.Union(s.read)
	if s.model == nil {
		for _, instance := range s.request.State.Slice(held).Inventory() {
			if held.Contains(instance) {
				count(instance, false)
			}
		}
		return size
	}
	for instance, isNew := range s.model.InstancesIn(held) {
		if !isNew || !s.request.Destroy {
			count(instance, isNew)
		}
	}
	return size
}
