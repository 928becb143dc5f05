package values

import (
	"regexp"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// sensitiveCall allows for space or a comment before the arguments.
var sensitiveCall = regexp.MustCompile(`sensitive\s*[(/#]`)

// Secrets returns the texts that the configuration marks as sensitive or ephemeral,
// wherever they come from: a variable file, a field of an object, or a module's argument.
func Secrets(tree *config.Tree, given Given) (texts []string) {
	var found eval.Secrets
	var callsSensitive eval.Memo[*syntax.File, bool]
	root := sync.OnceValue(func() *eval.Scope { return Of(tree, given).Root() })
	for node := range tree.Graph.Nodes(target.Variable, target.Local, target.Output, target.Resource, target.Data, target.Ephemeral, target.Provider) {
		declared := tree.Declared(node.Block)
		if declared == nil {
			continue
		}
		mayCall := callsSensitive.Get(declared.File, func() bool { return sensitiveCall.Match(declared.File.Src) })
		if mayCall || declared.Part("sensitive") != nil || declared.Part("ephemeral") != nil { // only these are evaluated
			for _, scope := range root().Below(node.Block.Module(), keysOrAny) {
				search(&found, scope, node.Block)
			}
		}
	}
	for _, constant := range found.Constants {
		texts = append(texts, Texts(constant)...)
	}
	return texts
}

func search(found *eval.Secrets, scope *eval.Scope, declared target.Block) {
	if kind := declared.Kind(); kind == target.Variable || kind == target.Local || kind == target.Output {
		if result := scope.Named(kind, declared.Name()); result != nil {
			found.Search(result.Value)
		}
		return
	}
	block := scope.Block(declared.Kind(), declared.Name())
	if block == nil {
		return
	}
	for _, key := range keysOrAny(block, target.Key{}) {
		for _, argument := range block.Instance(key).Arguments {
			found.Search(argument.Value)
		}
	}
}

func keysOrAny(block *eval.Block, _ target.Key) []target.Key {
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
