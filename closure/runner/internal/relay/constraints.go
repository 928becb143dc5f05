package relay

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// localName is what one module calls a provider.
type localName struct{ module, name string }

// requirements are what a configuration says about its providers. An override file adds to
// them here, where the engine would replace them. That can only leave more for the engine to judge.
type requirements struct {
	sources     map[localName][]string
	constraints map[localName][]string
}

// checkConstraints compares the locked versions with the configuration, which the engine skips for a reattached provider.
func checkConstraints(files map[string][]byte, lock []locked) error {
	r := requirements{sources: map[localName][]string{}, constraints: map[localName][]string{}}
	for name, text := range files {
		if !syntax.IsSourceFile(name) || !bytes.Contains(text, []byte("provider")) {
			continue
		}
		if err := r.read(name, text); err != nil {
			return err
		}
	}
	for local, constraints := range r.constraints {
		for _, entry := range lock {
			if !r.mayMean(local, entry) {
				continue
			}
			for _, constraint := range constraints {
				if !meets(entry.Version, constraint) {
					return fmt.Errorf("%s is locked at %s, and the configuration asks for %q", entry.Address, entry.Version, constraint)
				}
			}
		}
	}
	return nil
}

func (r requirements) mayMean(local localName, entry locked) bool {
	sources := r.sources[local]
	if len(sources) == 0 {
		sources = []string{local.name}
	}
	return slices.ContainsFunc(sources, func(source string) bool {
		parts := strings.Split("hashicorp/"+strings.ToLower(source), "/")
		return path.Join(parts[len(parts)-2:]...) == entry.source()
	})
}

func meets(version, constraint string) bool {
	parsed, err := versions.ParseVersion(version)
	if err != nil {
		return false
	}
	allowed, err := versions.MeetingConstraintsStringRuby(constraint)
	return err == nil && allowed.Has(parsed)
}

// read leaves a malformed block for the engine to report.
func (r requirements) read(name string, text []byte) error {
	blocks, err := syntax.ParseBlocks(&syntax.File{Name: name, Src: text})
	if err != nil {
		return fmt.Errorf("cannot read the version constraints in %s", name)
	}
	module := path.Dir(name)
	for _, block := range blocks {
		if version := block.Body.Attributes["version"]; block.Type == "provider" && len(block.Labels) == 1 && version != nil {
			addText(r.constraints, localName{module, block.Labels[0]}, version.Expr)
		}
		for _, nested := range block.Body.Blocks {
			if block.Type == "terraform" && nested.Type == "required_providers" {
				for _, attribute := range nested.Body.Attributes {
					r.require(localName{module, attribute.Name}, attribute.Expr)
				}
			}
		}
	}
	return nil
}

func (r requirements) require(local localName, requirement hcl.Expression) {
	pairs, problems := hcl.ExprMap(requirement)
	if problems.HasErrors() { // the old form is only a constraint
		addText(r.constraints, local, requirement)
	}
	for _, pair := range pairs {
		switch textOf(pair.Key) {
		case "source":
			addText(r.sources, local, pair.Value)
		case "version":
			addText(r.constraints, local, pair.Value)
		}
	}
}

func addText(texts map[localName][]string, local localName, expr hcl.Expression) {
	if text := textOf(expr); text != "" {
		texts[local] = append(texts[local], text)
	}
}

func textOf(expr hcl.Expression) string {
	value, _ := expr.Value(nil)
	text, err := convert.Convert(value, cty.String)
	if err != nil || text.IsNull() || !text.IsKnown() {
		return ""
	}
	return text.AsString()
}
