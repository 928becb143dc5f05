package relay

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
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
		isSource := slices.Contains([]string{".tf", ".tofu", ".json"}, path.Ext(name))
		if !isSource || !bytes.Contains(text, []byte("provider")) {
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

func (r requirements) read(name string, text []byte) error {
	file, problems := parseSource(name, text)
	if problems.HasErrors() {
		return fmt.Errorf("cannot read the version constraints in %s", name)
	}
	module := path.Dir(name)
	for _, block := range blocksOf(file.Body, "provider", "name") {
		content, _, _ := block.Body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "version"}}})
		if version := content.Attributes["version"]; version != nil {
			addText(r.constraints, localName{module, block.Labels[0]}, version.Expr)
		}
	}
	for _, settings := range blocksOf(file.Body, "terraform") {
		for _, block := range blocksOf(settings.Body, "required_providers") {
			attributes, _ := block.Body.JustAttributes()
			for _, attribute := range attributes {
				r.require(localName{module, attribute.Name}, attribute.Expr)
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

// parseSource needs no guard against deep nesting: a slice is cut from files that have passed one.
func parseSource(name string, text []byte) (*hcl.File, hcl.Diagnostics) {
	if path.Ext(name) == ".json" {
		return hcljson.Parse(text, name)
	}
	return hclsyntax.ParseConfig(text, name, hcl.InitialPos)
}

// blocksOf leaves what is malformed for the engine to report.
func blocksOf(body hcl.Body, blockType string, labels ...string) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: blockType, LabelNames: labels}}})
	return content.Blocks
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
