package config

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Backend returns the type of the root module's backend: empty if it declares none.
func (t *Tree) Backend() string {
	backend := ""
	for _, settings := range t.Root.Module.Settings {
		for _, p := range settings.Parts {
			if IsBackendBlock(p.Name) {
				backend = cmp.Or(p.Text, p.Name)
			}
		}
	}
	return backend
}

// IsBackendBlock reports whether a block inside a terraform block says where the state is.
func IsBackendBlock(name string) bool {
	return name == "backend" || name == "cloud" || name == "state_store"
}

// BackendSettings returns the arguments of the backend block that are constant strings, and whether all are.
func (t *Tree) BackendSettings() (settings map[string]string, allConstant bool) {
	body := t.backendBody()
	if body == nil {
		return nil, false
	}
	settings = map[string]string{}
	for name, attribute := range body.Attributes {
		if text, isConstant := syntax.Literal(attribute.Expr); isConstant {
			settings[name] = text
		}
	}
	return settings, len(settings) == len(body.Attributes) && len(body.Blocks) == 0
}

// backendBody parses the last backend block, as one in an override file replaces the others.
func (t *Tree) backendBody() *hclsyntax.Body {
	for _, settings := range slices.Backward(t.Root.Module.Settings) {
		if settings.Part("backend") == nil {
			continue
		}
		blocks, _ := syntax.ParseBlocks(settings.File) // it has been parsed before
		for _, top := range blocks {
			for _, nested := range top.Body.Blocks {
				if top.Type == "terraform" && nested.Type == "backend" {
					return nested.Body
				}
			}
		}
	}
	return nil
}

// HasConstantVariables reports whether a root variable is declared const, for use while the configuration loads.
func (t *Tree) HasConstantVariables() bool {
	return slices.ContainsFunc(t.Root.Module.blocks, func(b *Block) bool { return b.Kind == target.Variable && b.Part("const") != nil })
}
