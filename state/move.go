package state

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// Move renames a resource, an instance or a module, as state mv does, and
// raises the serial. The destination must be free. Dependency lists follow
// the move, so that objects are still destroyed in the right order.
func (s *State) Move(from, to target.Address) (*State, error) {
	source, destination := from.Last(), to.Last()
	if from.IsRoot() || to.IsRoot() || source.Kind != destination.Kind || source.Type != destination.Type || from == to {
		return nil, diag.Errorf(diag.InvalidMove, "cannot move %s to %s: they must be two modules, or two resources of one type", from, to)
	}
	moves := s.movesOf(from, to)
	if len(moves) == 0 {
		return nil, diag.Errorf(diag.InvalidMove, "the state has nothing at %s", from).About(from).WithFix("list the addresses with: %s", remedy.Inventory)
	}
	for object := range s.Objects(to) {
		if _, leaves := moves[object.id]; !leaves && (isAt(object.id.Address, to) || source.Key.IsZero() && destination.Key.IsZero()) {
			return nil, diag.Errorf(diag.InvalidMove, "the state already has %s", object).About(to).WithFix("choose a free address")
		}
	}

	existing := s.byAddress()
	drafts := map[target.Address]*draft{}
	draftOf := func(instance target.Address) *draft {
		address := instance.WithKey(target.Key{})
		if drafts[address] == nil {
			drafts[address] = newDraft(existing[address])
			drafts[address].dirty = true
		}
		return drafts[address]
	}
	renamed := map[target.Block]target.Block{}
	for object := range s.Objects(from) {
		if address, ok := moves[object.id]; ok {
			origin := draftOf(object.id.Address)
			delete(origin.objects, object.id)
			renamed[object.id.Address.Block()] = address.Block()
			draftOf(address).receive(origin.fields, object, address)
		}
	}
	moved := s.derive()
	moved.rewrite(drafts)
	moved = moved.followRenames(renamed)
	moved.advance(s.serial)
	return moved, nil
}

// isAt reports whether address is the endpoint or inside it, reading a missing key as no key.
func isAt(address, endpoint target.Address) bool {
	return address == endpoint || strings.HasPrefix(address.String(), endpoint.String()+".")
}

func (s *State) movesOf(from, to target.Address) map[target.Object]target.Address {
	allInstances := from.Last().Key.IsZero() && to.Last().Key.IsZero()
	moves := map[target.Object]target.Address{}
	for object := range s.Objects(from) {
		rest, ok := strings.CutPrefix(object.id.Address.String(), from.String())
		if ok && (allInstances || isAt(object.id.Address, from)) {
			if address, err := target.Parse(to.String() + rest); err == nil {
				moves[object.id] = address
			}
		}
	}
	return moves
}

func (d *draft) receive(origin members, object Object, address target.Address) {
	last := address.Last()
	if len(d.fields) == 0 {
		d.fields = origin.with("module", nil).with("each", nil).with("name", quoted(last.Name))
		if module := address.Parent(); !module.IsRoot() {
			d.fields = slices.Insert(d.fields, 0, member{"module", quoted(module.String())})
		}
	}
	fields := parseMembers(object.text).with("index_key", nil)
	if d.provider == "" {
		d.provider = object.providerConfiguration()
	}
	if object.providerConfiguration() != d.provider { // its key means nothing to the destination's provider
		fields = fields.with("provider", nil)
	}
	if index, ok := last.Key.AsInt(); ok {
		fields = slices.Insert(fields, 0, member{"index_key", []byte(strconv.Itoa(index))})
	} else if name, ok := last.Key.AsString(); ok {
		fields = slices.Insert(fields, 0, member{"index_key", quoted(name)})
	}
	object.id.Address, object.text = address, fields.encode(4)
	d.objects[object.id] = object
}

func (s *State) followRenames(renamed map[target.Block]target.Block) *State {
	remains := map[target.Block]bool{}
	for _, r := range s.resources {
		remains[r.address.Block()] = true
	}
	return s.edited(func(d *draft) {
		for id, object := range d.objects {
			var names []string
			affected := false
			for _, block := range object.Dependencies() {
				now, moved := renamed[block]
				if moved && now != block && now != id.Address.Block() {
					names, affected = append(names, now.String()), true
				}
				if !moved || remains[block] {
					names = append(names, block.String())
				}
			}
			if !affected {
				continue
			}
			slices.Sort(names)
			var items [][]byte
			for _, name := range slices.Compact(names) {
				items = append(items, quoted(name))
			}
			object.text = parseMembers(object.text).with("dependencies", enclose("[", items, "]", 5)).encode(4)
			d.objects[id], d.dirty = object, true
		}
	})
}
