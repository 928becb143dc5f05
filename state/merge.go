package state

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/target"
)

// Resolution says what to do with an object that both sides have changed.
type Resolution string

// The resolutions.
const (
	Refuse     Resolution = ""
	KeepResult Resolution = "result"
	KeepLatest Resolution = "latest"
)

// Patch is the work of one run: the slice that it started from, and what the engine made of it.
type Patch struct {
	Base, Result *State
	// Interim holds earlier results of the same run that may have been merged
	// already. An object that is as one of them left it is no conflict.
	Interim []*State
	// Covers says which differences count. Nil takes all of them.
	Covers     func(target.Address) bool
	OnConflict Resolution
}

// ConflictError lists the objects that someone else has changed meanwhile.
// It matches diag.StateConflict.
type ConflictError struct{ Objects []target.Object }

func (e *ConflictError) Error() string {
	return "someone else has changed the same objects in the state: " + quote.List(e.Objects, 10)
}

// Unwrap returns the diagnostic code.
func (e *ConflictError) Unwrap() error { return diag.StateConflict }

// Merge applies a patch to s, the latest state, object by object. All else
// stays as it is, the lineage too, and the serial rises by one. If there is
// nothing to change, as when the patch was merged before, s itself is returned.
//
// An output that someone else has changed keeps their value, which only an
// engine can recompute; [DiffOutputs] finds those. A managed object gives a [*ConflictError].
func (s *State) Merge(patch Patch) (*State, error) {
	if was := patch.Base.Lineage(); was != "" && was != s.Lineage() && patch.OnConflict != KeepResult {
		return nil, diag.Errorf(diag.StateConflict, "the state has been replaced by one with another lineage")
	}
	if patch.Covers == nil {
		patch.Covers = func(target.Address) bool { return true }
	}
	start := s
	if s.orEmpty().fields == nil {
		start = patch.Result.Slice(target.Set{})
	}
	merged := start.orEmpty().derive()
	objectsChanged, err := merged.mergeObjects(patch)
	if err != nil {
		return nil, err
	}
	outputsChanged := merged.mergeOutputs(patch)
	// Checks alone are worth a write only if their objects have gone ahead.
	checksChanged := merged.mergeChecks(patch) && len(patch.Interim) > 0
	if !objectsChanged && !outputsChanged && !checksChanged {
		return s, nil
	}
	merged.advance(s.Serial())
	return merged, nil
}

func (s *State) advance(serial uint64) {
	s.serial = serial + 1
	s.fields = s.fields.with("serial", strconv.AppendUint(nil, s.serial, 10))
}

// draft is a resource that is being rewritten.
type draft struct {
	fields   members
	objects  map[target.Object]Object
	provider string // the address of its provider configuration
	dirty    bool
}

func newDraft(r resource) *draft {
	d := &draft{fields: parseMembers(r.text), objects: map[target.Object]Object{}}
	for object := range r.objects() {
		d.objects[object.id] = object
		if d.provider == "" {
			d.provider = object.providerConfiguration()
		}
	}
	return d
}

func (s *State) mergeObjects(patch Patch) (changed bool, err error) {
	wanted, versions := patch.edits()
	drafts := map[target.Address]*draft{}
	for _, e := range wanted {
		drafts[e.Object.Address.WithKey(target.Key{})] = newDraft(resource{})
	}
	for _, r := range s.resources {
		if drafts[r.address] != nil {
			drafts[r.address] = newDraft(r)
		}
	}
	results := patch.Result.byAddress()
	var conflicts []target.Object
	for _, e := range wanted {
		address := e.Object.Address.WithKey(target.Key{})
		d := drafts[address]
		latest := d.objects[e.Object]
		isOurs := slices.ContainsFunc(versions[e.Object], func(version Object) bool { return sameValues(latest, version) })
		switch {
		case sameValues(latest, e.after) && (latest.text == nil || !e.after.rewrites(latest)):
			continue
		case isOurs, sameValues(latest, e.after), address.Kind() != target.Resource, patch.OnConflict == KeepResult:
		case e.Kind == Rewritten, patch.OnConflict == KeepLatest:
			continue
		default:
			conflicts = append(conflicts, e.Object)
		}
		changed, d.dirty = true, true
		if delete(d.objects, e.Object); e.Kind == Removed {
			continue
		}
		d.objects[e.Object] = e.after
		if result, isFirst := results[address]; isFirst {
			delete(results, address)
			d.adopt(parseMembers(result.text))
			d.provider = e.after.providerConfiguration()
		}
	}
	if len(conflicts) > 0 {
		return false, &ConflictError{conflicts}
	}
	s.rewrite(drafts)
	return changed, nil
}

// edits returns the objects that the patch changes, each once, and the versions of each that the result follows from.
func (p Patch) edits() (wanted []edit, versions map[target.Object][]Object) {
	versions = map[target.Object][]Object{}
	for _, earlier := range append([]*State{p.Base}, p.Interim...) {
		for _, e := range edits(earlier, p.Result) {
			if !p.Covers(e.Object.Address) {
				continue
			}
			if versions[e.Object] == nil {
				wanted = append(wanted, e)
			}
			versions[e.Object] = append(versions[e.Object], e.before)
		}
	}
	return wanted, versions
}

func sameValues(a, b Object) bool {
	if a.text == nil || b.text == nil {
		return a.text == nil && b.text == nil
	}
	return a.Fingerprint() == b.Fingerprint()
}

// adopt takes over a resource's own fields from the engine, and keeps unknown ones.
func (d *draft) adopt(fields members) {
	unknown := slices.DeleteFunc(d.fields, func(m member) bool {
		return m.name == "each" || m.name == "provider" || fields.get(m.name) != nil
	})
	d.fields = slices.Concat(fields, unknown)
}

func (d *draft) encode(address target.Address) resource {
	d.settleProvider()
	var texts [][]byte
	for _, id := range slices.SortedFunc(maps.Keys(d.objects), target.Object.Compare) {
		texts = append(texts, d.objects[id].text)
	}
	return resource{address, d.fields.with("instances", enclose("[", texts, "]", 3)).encode(2), len(texts)}
}

// rewrite puts the dirty drafts in place, drops those without objects, and adds new ones.
func (s *State) rewrite(drafts map[target.Address]*draft) {
	resources := make([]resource, 0, len(s.resources)+len(drafts))
	for _, r := range s.resources {
		switch d := drafts[r.address]; {
		case d == nil || !d.dirty:
			resources = append(resources, r)
		case len(d.objects) > 0:
			resources = append(resources, d.encode(r.address))
		}
		delete(drafts, r.address)
	}
	var added []resource
	for address, d := range drafts {
		if len(d.objects) > 0 {
			added = append(added, d.encode(address))
		}
	}
	slices.SortFunc(added, engineOrder)
	if s.resources = resources; len(added) == 0 {
		return
	}
	s.resources = make([]resource, 0, cap(resources))
	for _, r := range added {
		at, _ := slices.BinarySearchFunc(resources, r, engineOrder)
		s.resources, resources = append(append(s.resources, resources[:at]...), r), resources[at:]
	}
	s.resources = append(s.resources, resources...)
}

// engineOrder is how the engines sort a state file, so that their next write moves nothing.
func engineOrder(a, b resource) int {
	x, y := a.address.Last(), b.address.Last()
	return cmp.Or(strings.Compare(a.address.Parent().String(), b.address.Parent().String()),
		cmp.Compare(y.Kind, x.Kind), strings.Compare(x.Type, y.Type), strings.Compare(x.Name, y.Name))
}

func (ms members) byName() map[string][]byte {
	values := make(map[string][]byte, len(ms))
	for _, m := range ms {
		values[m.name] = m.value
	}
	return values
}

func (s *State) mergeOutputs(patch Patch) (changed bool) {
	base, result, latest := patch.Base.orEmpty().outputs.byName(), patch.Result.orEmpty().outputs.byName(), s.outputs.byName()
	for _, name := range DiffOutputs(patch.Base, patch.Result) {
		if outputMeaning(latest[name]) == outputMeaning(base[name]) {
			latest[name], changed = result[name], true
		}
	}
	if !changed {
		return false
	}
	s.outputs = nil
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		if latest[name] != nil {
			s.outputs = append(s.outputs, member{name, latest[name]})
		}
	}
	return true
}

// mergeChecks takes the results that the run has evaluated, and drops those of what it owns and no longer checks.
func (s *State) mergeChecks(patch Patch) (changed bool) {
	subject := func(entry []byte) (name string, owned, isResource bool) {
		fields := parseMembers(entry)
		name = jsonscan.New(fields.get("config_addr")).Text()
		address, err := target.Parse(name)
		if isResource = err == nil && string(fields.get("object_kind")) == `"resource"`; !isResource {
			address = target.Address{}
		}
		return name, patch.Covers(address), isResource
	}
	fresh := map[string][]byte{}
	for _, entry := range parseElements(patch.Result.orEmpty().fields.get("check_results")) {
		evaluated := string(parseMembers(entry).get("status")) != `"unknown"`
		if name, owned, isResource := subject(entry); owned || evaluated && !isResource {
			fresh[name] = entry
		}
	}
	old := parseElements(s.fields.get("check_results"))
	var entries [][]byte
	for _, entry := range old {
		if name, owned, _ := subject(entry); fresh[name] != nil {
			entries = append(entries, fresh[name])
			delete(fresh, name)
		} else if !owned {
			entries = append(entries, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		entries = append(entries, fresh[name])
	}
	if slices.EqualFunc(old, entries, slices.Equal) {
		return false
	}
	s.fields = s.fields.with("check_results", enclose("[", entries, "]", 1))
	return true
}
