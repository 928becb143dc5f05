package values

import (
	"bytes"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Secrets returns the texts that the configuration marks as sensitive or ephemeral,
// wherever they come from: a variable file, a field of an object, or a module's argument.
func Secrets(tree *config.Tree, given Given) []string {
	h := hunt{marking: map[target.Address][]target.Block{}, leadsThere: map[*config.Call]bool{}}
	callsSensitive := map[*syntax.File]bool{}
	for node := range tree.Graph.Nodes(target.Variable, target.Local, target.Output, target.Resource, target.Data, target.Ephemeral, target.Provider) {
		declared := tree.Declared(node.Block)
		if declared == nil {
			continue
		}
		if _, seen := callsSensitive[declared.File]; !seen {
			callsSensitive[declared.File] = bytes.Contains(declared.File.Src, []byte("sensitive("))
		}
		if declared.Part("sensitive") != nil || declared.Part("ephemeral") != nil || callsSensitive[declared.File] {
			h.add(tree, node.Block)
		}
	}
	if len(h.marking) > 0 {
		h.search(tree.Root, Of(tree, given).Root())
	}
	var texts []string
	for _, constant := range h.found.Constants {
		texts = append(texts, Texts(constant)...)
	}
	return texts
}

// hunt evaluates only the blocks that may mark a value, in every instance of their modules.
type hunt struct {
	marking    map[target.Address][]target.Block // by module
	leadsThere map[*config.Call]bool
	found      eval.Secrets
}

func (h *hunt) add(tree *config.Tree, block target.Block) {
	h.marking[block.Module()] = append(h.marking[block.Module()], block)
	for call := tree.Calls[block.Module()]; call != nil && !h.leadsThere[call]; call = call.Parent {
		h.leadsThere[call] = true
	}
}

func (h *hunt) search(call *config.Call, scope *eval.Scope) {
	for _, block := range h.marking[call.Address] {
		h.searchBlock(scope, block)
	}
	for name, child := range call.Children {
		block := scope.Block(target.Module, name)
		if !h.leadsThere[child] || block == nil {
			continue
		}
		for _, key := range keysOrAny(block) {
			if inner := block.Child(key); inner != nil {
				h.search(child, inner)
			}
		}
	}
}

func (h *hunt) searchBlock(scope *eval.Scope, declared target.Block) {
	if kind := declared.Kind(); kind == target.Variable || kind == target.Local || kind == target.Output {
		if result := scope.Named(kind, declared.Name()); result != nil {
			h.found.Search(result.Value)
		}
		return
	}
	block := scope.Block(declared.Kind(), declared.Name())
	if block == nil {
		return
	}
	for _, key := range keysOrAny(block) {
		for _, argument := range block.Instance(key).Arguments {
			h.found.Search(argument.Value)
		}
	}
}

func keysOrAny(block *eval.Block) []target.Key {
	if keys, known := block.Keys(); known {
		return keys
	}
	return []target.Key{{}}
}

// Texts returns the strings and numbers in a value.
func Texts(value cty.Value) []string {
	var texts []string
	for _, part := range cty.DeepValues(value) {
		switch {
		case !part.IsKnown() || part.IsNull():
		case part.Type() == cty.String:
			texts = append(texts, part.AsString())
		case part.Type() == cty.Number:
			texts = append(texts, part.AsBigFloat().Text('f', -1))
		}
	}
	return texts
}
