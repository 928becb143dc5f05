// Package stateview shows a state to package instances. That cannot import
// package state itself, since tfconfig, which lies below, is made of it.
package stateview

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// View implements instances.State.
type View struct{ *state.State }

// Instances yields an address for each object in a selector, and whether that object is neither tainted nor deposed.
func (v View) Instances(selector target.Address) iter.Seq2[target.Address, bool] {
	return func(yield func(target.Address, bool) bool) {
		for object := range v.Objects(selector) {
			id := object.ID()
			if !yield(id.Address, !object.Tainted() && id.Deposed == "") {
				return
			}
		}
	}
}

// Attributes returns what the state records of each instance of a resource. It leaves out what it cannot read.
func (v View) Attributes(resource target.Address) map[target.Address]json.RawMessage {
	sliced := v.Slice(target.NewSet(resource))
	var text bytes.Buffer
	if _, err := sliced.WriteTo(&text); err != nil {
		return nil
	}
	var document struct {
		Resources []struct {
			Instances []struct{ Attributes json.RawMessage }
		}
	}
	if json.Unmarshal(text.Bytes(), &document) != nil {
		return nil
	}
	var inOrder []json.RawMessage
	for _, r := range document.Resources {
		for _, instance := range r.Instances {
			inOrder = append(inOrder, instance.Attributes)
		}
	}
	attributes := map[target.Address]json.RawMessage{}
	for i, object := range slices.Collect(sliced.Objects(target.Address{})) {
		if id := object.ID(); id.Deposed == "" && i < len(inOrder) {
			attributes[id.Address] = inOrder[i]
		}
	}
	return attributes
}
