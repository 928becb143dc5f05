package state

import (
	"bytes"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// ChangeKind says how an object differs between two states.
type ChangeKind string

// The kinds of difference.
const (
	Added    ChangeKind = "added"
	Removed  ChangeKind = "removed"
	Modified ChangeKind = "modified" // its fingerprint differs
	// Rewritten is a difference in bookkeeping alone, such as the dependency list.
	Rewritten ChangeKind = "rewritten"
)

// Change is one object that differs. A move is one removed and one added.
type Change struct {
	Object target.Object
	Kind   ChangeKind
}

// Diff returns the objects that differ, in natural order.
func Diff(before, after *State) []Change {
	var changes []Change
	for _, e := range edits(before, after) {
		changes = append(changes, e.Change)
	}
	return changes
}

type edit struct {
	Change
	before, after Object
}

func (s *State) byAddress() map[target.Address]resource {
	resources := make(map[target.Address]resource, len(s.orEmpty().resources))
	for _, r := range s.orEmpty().resources {
		resources[r.address] = r
	}
	return resources
}

func edits(before, after *State) (found []edit) {
	older := before.byAddress()
	for _, r := range after.orEmpty().resources {
		found = append(found, r.editsSince(older[r.address])...)
		delete(older, r.address)
	}
	for _, gone := range older {
		found = append(found, resource{}.editsSince(gone)...)
	}
	slices.SortFunc(found, func(a, b edit) int { return a.Object.Compare(b.Object) })
	return found
}

func (r resource) editsSince(old resource) (found []edit) {
	if bytes.Equal(old.text, r.text) {
		return nil
	}
	was := newDraft(old).objects
	for object := range r.objects() {
		e := edit{Change{object.id, Rewritten}, was[object.id], object}
		switch delete(was, object.id); {
		case e.before.text == nil:
			e.Kind = Added
		case !object.rewrites(e.before):
			continue
		case object.Fingerprint() != e.before.Fingerprint():
			e.Kind = Modified
		}
		found = append(found, e)
	}
	for id, object := range was {
		found = append(found, edit{Change: Change{id, Removed}, before: object})
	}
	return found
}

// DiffOutputs returns the names of the root outputs that differ, in order.
func DiffOutputs(before, after *State) []string {
	older, newer := before.orEmpty().outputs.byName(), after.orEmpty().outputs.byName()
	names := slices.Concat(slices.Collect(maps.Keys(older)), slices.Collect(maps.Keys(newer)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return outputMeaning(older[name]) == outputMeaning(newer[name]) })
}

func outputMeaning(output []byte) string {
	fields := parseMembers(output)
	return canonical(fields.get("value")) + canonical(fields.get("type")) + fields.canonical("sensitive")
}
