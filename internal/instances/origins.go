package instances

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// origins finds, for people, the edited values behind an instance that differs. It decides nothing.
type origins struct {
	*Values
	older   *eval.Scope
	changed map[target.Block]bool
	sources eval.Memo[target.Block, []target.Block] // the changed blocks among a block and those whose values it reads
	places  eval.Memo[step, *editedPlaces]
}

// editedPlaces says where in a variable, a local value, a count or a for_each the two trees differ.
type editedPlaces struct {
	file  string
	first string
	byKey map[target.Key]string // the first place below each key
}

// of returns the end of a sentence about an instance, or "". It prefers a place that has one of the instance's keys.
func (o *origins) of(block target.Block, instance target.Address) string {
	found := ""
	for _, source := range o.sources.Get(block, func() []target.Block { return o.sourcesOf(block) }) {
		module, _ := source.Module().Intersect(enclosing(instance.Parent(), source))
		at := step{module, source}
		edited := o.places.Get(at, func() *editedPlaces { return o.placesIn(at) })
		if edited == nil {
			continue
		}
		describe := func(place string) string {
			return fmt.Sprintf(", since %s%s differs in %s", o.nameOf(source), place, edited.file)
		}
		for at := range instance.Steps() {
			if place, hasKey := edited.byKey[at.Key]; hasKey {
				return describe(place)
			}
		}
		if found == "" {
			found = describe(edited.first)
		}
	}
	return found
}

func (o *origins) sourcesOf(block target.Block) (sources []target.Block) {
	seen := map[target.Block]bool{}
	for pending := []target.Block{block}; len(pending) > 0; pending = pending[1:] {
		if o.changed[pending[0]] {
			sources = append(sources, pending[0])
		}
		for e := range o.tree.Graph.Dependencies(pending[0]) {
			if seen[e.To] || e.To.Kind() == target.ModuleContents || e.To.Kind().IsResource() && e.Argument != "for_each" {
				continue
			}
			seen[e.To] = true
			pending = append(pending, e.To)
		}
	}
	return sources
}

// placesIn returns nil if the value does not differ.
func (o *origins) placesIn(at step) *editedPlaces {
	was, now := sourceAt(o.older, at), sourceAt(o.root, at)
	if was == nil || now == nil || o.older.Digest(was.Value).Sum == o.root.Digest(now.Value).Sum {
		return nil
	}
	edited := &editedPlaces{file: o.fileOf(at.block, now), byKey: map[target.Key]string{}}
	before, knownBefore := was.Value.Known()
	after, knownAfter := now.Value.Known()
	if knownBefore && knownAfter {
		edited.compare(before, after, nil)
	}
	return edited
}

// sourceAt returns a variable, a local value, or a count or for_each that reads a file itself. Otherwise it returns nil.
func sourceAt(root *eval.Scope, at step) *eval.Result {
	scopes := scopesOf(root, at.module)
	if len(scopes) == 0 {
		return nil
	}
	switch kind := at.block.Kind(); {
	case kind == target.Variable, kind == target.Local:
		return scopes[0].Named(kind, at.block.Name())
	case kind == target.Module, kind.IsResource():
		if b := scopes[0].Block(kind, at.block.Name()); b != nil && len(b.Expansion().Files) > 0 {
			return b.Expansion()
		}
	}
	return nil
}

func (o *origins) nameOf(source target.Block) string {
	if repetition := o.repetitionOf(source); repetition != graph.Single {
		return fmt.Sprintf("%s's %s", source, repetition)
	}
	return source.String()
}

func (o *origins) fileOf(block target.Block, result *eval.Result) string {
	if len(result.Files) > 0 {
		return path.Clean(result.Files[0])
	}
	if block.Kind() == target.Variable && !block.Module().IsRoot() {
		if argument := o.tree.Calls[block.Module()].Block.Part(block.Name()); argument != nil {
			return argument.File.Name
		}
	}
	node, _ := o.tree.Graph.Node(block)
	return node.Range.String()
}

func (e *editedPlaces) compare(before, after cty.Value, keys []target.Key) {
	older, hadParts := partsOf(before)
	newer, hasParts := partsOf(after)
	if !hadParts || !hasParts {
		if !before.RawEquals(after) {
			e.note(keys)
		}
		return
	}
	all := slices.Concat(slices.Collect(maps.Keys(older)), slices.Collect(maps.Keys(newer)))
	slices.SortFunc(all, compareKeys)
	for _, key := range slices.Compact(all) {
		was, existed := older[key]
		now, exists := newer[key]
		if existed && exists {
			e.compare(was, now, append(keys, key))
		} else {
			e.note(append(keys, key))
		}
	}
}

func (e *editedPlaces) note(keys []target.Key) {
	place := ""
	for _, key := range keys {
		place += key.String()
	}
	if len(e.byKey) == 0 {
		e.first = place
	}
	for _, key := range keys {
		if _, taken := e.byKey[key]; !taken {
			e.byKey[key] = place
		}
	}
}

// partsOf returns the elements of anything but a set, whose keys would be its values.
func partsOf(v cty.Value) (map[target.Key]cty.Value, bool) {
	if v.IsNull() || !v.CanIterateElements() || v.Type().IsSetType() {
		return nil, false
	}
	parts := make(map[target.Key]cty.Value, v.LengthInt())
	for key, element := range v.Elements() {
		if key.Type() == cty.String {
			parts[target.StringKey(key.AsString())] = element
		} else {
			parts[target.IntKey(len(parts))] = element
		}
	}
	return parts, true
}

func compareKeys(a, b target.Key) int {
	x, _ := a.AsString()
	y, _ := b.AsString()
	i, _ := a.AsInt()
	k, _ := b.AsInt()
	return cmp.Or(strings.Compare(x, y), i-k)
}
