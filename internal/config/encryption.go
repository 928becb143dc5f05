package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// EncryptionVariable holds the body of an encryption block, which overrides the root module's.
const EncryptionVariable = "TF_ENCRYPTION"

// IsJSONSetting tells the syntax of EncryptionVariable, as OpenTofu does.
func IsJSONSetting(setting string) bool { return strings.HasPrefix(strings.TrimSpace(setting), "{") }

// Encrypted reports whether the root module configures OpenTofu's encryption.
func (t *Tree) Encrypted() bool {
	return slices.ContainsFunc(t.Root.Module.Settings, func(b *Block) bool { return b.Part("encryption") != nil })
}

// EncryptionLocals returns the local values that the encryption settings read, directly or not.
// The graph has no node for those settings, yet every slice has them.
func (t *Tree) EncryptionLocals(setting string) []target.Block {
	read := t.readBySettings(setting, func(name string) bool { return name == "encryption" })
	return slices.DeleteFunc(read, func(b target.Block) bool { return b.Kind() != target.Local })
}

// BackendInputs returns the variables and local values without which OpenTofu cannot open the state.
func (t *Tree) BackendInputs(encryptionSetting string) []target.Block {
	return t.readBySettings(encryptionSetting, func(name string) bool { return name == "encryption" || IsBackendBlock(name) })
}

// readBySettings returns the variables and local values that some blocks inside terraform blocks read, directly or not.
func (t *Tree) readBySettings(encryptionSetting string, counts func(blockType string) bool) []target.Block {
	var files []*syntax.File
	for _, settings := range t.Root.Module.Settings {
		if slices.ContainsFunc(settings.Parts, func(p summary.Part) bool { return counts(p.Name) }) {
			files = append(files, settings.File)
		}
	}
	switch {
	case IsJSONSetting(encryptionSetting):
		files = append(files, &syntax.File{Name: "setting.tf.json", Src: []byte(`{"terraform":{"encryption":` + encryptionSetting + `}}`)})
	case encryptionSetting != "":
		files = append(files, &syntax.File{Name: "setting.tf", Src: []byte("terraform {\nencryption {\n" + encryptionSetting + "\n}\n}\n")})
	}
	var read []target.Block
	add := func(b target.Block) {
		isValue := b.Kind() == target.Local || b.Kind() == target.Variable
		if isValue && t.Declared(b) != nil && !slices.Contains(read, b) {
			read = append(read, b)
		}
	}
	for _, file := range files {
		for _, b := range namedInSettings(file, counts) {
			add(b)
		}
	}
	for i := 0; i < len(read); i++ {
		if read[i].Kind() == target.Local { // what a variable's validation reads is not needed
			for e := range t.Graph.Dependencies(read[i]) {
				add(e.To)
			}
		}
	}
	return read
}

func namedInSettings(file *syntax.File, counts func(blockType string) bool) []target.Block {
	kinds := map[string]target.Kind{"local": target.Local, "var": target.Variable}
	var named []target.Block
	note := func(node hclsyntax.Node) hcl.Diagnostics {
		reference, isReference := node.(*hclsyntax.ScopeTraversalExpr)
		if !isReference || len(reference.Traversal) < 2 {
			return nil
		}
		if kind, isValue := kinds[reference.Traversal.RootName()]; isValue {
			step, _ := reference.Traversal[1].(hcl.TraverseAttr)
			named = append(named, target.NewBlock(target.Address{}, kind, step.Name))
		}
		return nil
	}
	blocks, _ := syntax.ParseBlocks(file) // the engine reports a fault
	for _, top := range blocks {
		for _, nested := range top.Body.Blocks {
			if top.Type == "terraform" && counts(nested.Type) {
				_ = hclsyntax.VisitAll(nested, note) // note finds no faults
			}
		}
	}
	return named
}
