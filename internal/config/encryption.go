package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// EncryptionVariable holds the body of an encryption block, which overrides the root module's.
const EncryptionVariable = "TF_ENCRYPTION"

// IsJSONSetting tells the syntax of EncryptionVariable, as OpenTofu does.
func IsJSONSetting(setting string) bool { return strings.HasPrefix(strings.TrimSpace(setting), "{") }

// Encrypted reports whether the root module configures OpenTofu's encryption.
func (t *Tree) Encrypted() bool { return len(t.filesWithEncryption()) > 0 }

func (t *Tree) filesWithEncryption() []*syntax.File {
	var files []*syntax.File
	for _, settings := range t.Root.Module.Settings {
		if settings.Part("encryption") != nil {
			files = append(files, settings.File)
		}
	}
	return files
}

// EncryptionLocals returns the local values that the encryption settings read, directly or not.
// The graph has no node for those settings, yet every slice has them.
func (t *Tree) EncryptionLocals(setting string) []target.Block {
	files := t.filesWithEncryption()
	switch {
	case IsJSONSetting(setting):
		files = append(files, &syntax.File{Name: "setting.tf.json", Src: []byte(`{"terraform":{"encryption":` + setting + `}}`)})
	case setting != "":
		files = append(files, &syntax.File{Name: "setting.tf", Src: []byte("terraform {\nencryption {\n" + setting + "\n}\n}\n")})
	}
	var locals []target.Block
	add := func(b target.Block) {
		if b.Kind() == target.Local && t.Declared(b) != nil && !slices.Contains(locals, b) {
			locals = append(locals, b)
		}
	}
	for _, file := range files {
		for _, name := range localsInEncryption(file) {
			add(target.NewBlock(target.Address{}, target.Local, name))
		}
	}
	for i := 0; i < len(locals); i++ {
		for e := range t.Graph.Dependencies(locals[i]) {
			add(e.To)
		}
	}
	return locals
}

func localsInEncryption(file *syntax.File) []string {
	var names []string
	note := func(node hclsyntax.Node) hcl.Diagnostics {
		reference, isReference := node.(*hclsyntax.ScopeTraversalExpr)
		if isReference && reference.Traversal.RootName() == "local" && len(reference.Traversal) > 1 {
			step, _ := reference.Traversal[1].(hcl.TraverseAttr)
			names = append(names, step.Name)
		}
		return nil
	}
	blocks, _ := syntax.ParseBlocks(file) // the engine reports a fault
	for _, top := range blocks {
		for _, nested := range top.Body.Blocks {
			if top.Type == "terraform" && nested.Type == "encryption" {
				_ = hclsyntax.VisitAll(nested, note) // note finds no faults
			}
		}
	}
	return names
}
