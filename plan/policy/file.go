package policy

import (
	"errors"
	"io"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/plan"
)

const maxFileBytes = 1 << 20

var (
	fileSchema = schema([]string{"version", "default"}, "rule", "limit")
	common     = []string{"addresses", "except", "types", "actions", "effect", "approvals", "message"}
	schemas    = map[string]*hcl.BodySchema{"rule": schema(slices.Concat(common, []string{"condition"})), "limit": schema(slices.Concat(common, []string{"measure", "max"}))}
)

func schema(attributes []string, blocks ...string) *hcl.BodySchema {
	var s hcl.BodySchema
	for _, name := range attributes {
		s.Attributes = append(s.Attributes, hcl.AttributeSchema{Name: name, Required: name == "measure" || name == "max"})
	}
	for _, name := range blocks {
		s.Blocks = append(s.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: []string{"name"}})
	}
	return &s
}

// Read reads a policy file of up to 1 MiB, in UTF-8 or UTF-16. The filename
// goes into positions. Every fault is reported, as a [diag.InvalidPolicy].
//
// With an error it returns a policy that denies every plan, because a nil
// policy is the default one, and would allow most.
func Read(r io.Reader, filename string) (*Policy, error) {
	d := decoder{}
	p := d.read(r, filename)
	if len(d.faults) == 0 {
		return p, nil
	}
	slices.SortStableFunc(d.faults, func(a, b diag.Diagnostic) int { return a.Range.Line - b.Range.Line })
	return &Policy{unreadable: d.faults.Err()}, d.faults.Err()
}

// The versions of the file. The second has conditions.
const (
	firstVersion      = 1
	conditionsVersion = 2
)

type decoder struct {
	version int
	faults  diag.List
}

func (d *decoder) add(faults diag.List) {
	for _, fault := range faults {
		fault.Code = diag.InvalidPolicy
		d.faults = append(d.faults, fault)
	}
}

func (d *decoder) fail(at hcl.Range, format string, args ...any) {
	d.faults = append(d.faults, diag.Errorf(diag.InvalidPolicy, format, args...).At(hclsafe.Range(at)))
}

func (d *decoder) read(r io.Reader, filename string) *Policy {
	src, err := []byte(nil), errors.New("there is no input")
	if r != nil {
		src, err = textin.Read(r, maxFileBytes)
	}
	if err != nil {
		d.fail(hcl.Range{Filename: filename}, "cannot read the policy: %w", err)
		return nil
	}
	body, err := hclsafe.Parse(src, filename)
	if err != nil {
		d.add(diag.From(err))
		return nil
	}
	// Another version may have other blocks, so the version comes first.
	version := body.Attributes["version"]
	if version == nil {
		d.fail(body.SrcRange, "the policy has no version; start the file with version = 2")
		return nil
	}
	d.version = d.number(version.AsHCLAttribute())
	if d.version != firstVersion && d.version != conditionsVersion {
		d.fail(version.SrcRange, "this release reads only policies with version = 1 or 2")
		return nil
	}
	content, problems := body.Content(fileSchema)
	d.add(hclsafe.Diagnostics(problems))
	p := &Policy{Default: Effect(d.text(content.Attributes["default"]))}
	if at := content.Attributes["default"]; at != nil && p.Default != Allow && p.Default != Deny {
		d.fail(at.Range, `default must be "allow" or "deny"`)
		p.Default = Deny
	}
	for _, block := range content.Blocks {
		d.block(p, block)
	}
	d.add(diag.From(p.Validate()))
	return p
}

func (d *decoder) block(p *Policy, block *hcl.Block) {
	before := len(d.faults)
	content, problems := block.Body.Content(schemas[block.Type])
	d.add(hclsafe.Diagnostics(problems))
	a := content.Attributes
	match := Match{Addresses: d.patterns(a["addresses"]), Except: d.patterns(a["except"])}
	d.each(a["types"], func(name string, _ hcl.Range) { match.Types = append(match.Types, name) })
	d.each(a["actions"], func(name string, at hcl.Range) {
		match.Actions = append(match.Actions, Action(name))
		for _, problem := range (Match{Actions: []Action{Action(name)}}).problems() {
			d.fail(at, "%s", problem)
		}
	})
	effect, approvals, message := Effect(d.text(a["effect"])), d.number(a["approvals"]), d.text(a["message"])
	if a["approvals"] != nil && a["effect"] == nil {
		effect = RequireApproval
	}
	if a["approvals"] != nil && approvals < 1 && len(d.faults) == before {
		d.fail(a["approvals"].Range, "approvals must be at least 1")
	}
	measure, most := Measure(d.text(a["measure"])), d.number(a["max"])
	condition := d.condition(a["condition"])
	switch name, at := block.Labels[0], hclsafe.Range(block.DefRange); {
	case len(d.faults) > before: // validating it would only repeat them
	case block.Type == "rule":
		p.Rules = append(p.Rules, Rule{name, match, effect, approvals, message, at, condition})
	default:
		p.Limits = append(p.Limits, Limit{name, match, measure, most, effect, approvals, message, at})
	}
}

func (d *decoder) condition(a *hcl.Attribute) *Condition {
	if a == nil {
		return nil
	}
	if d.version < conditionsVersion {
		d.fail(a.Range, "a condition needs version = %d", conditionsVersion)
		return nil
	}
	condition, err := newCondition(a.Expr.(hclsyntax.Expression)) // the file is in native syntax
	d.add(diag.From(err))
	return condition
}

// literal evaluates nothing else, so that only a condition computes.
func literal(expr hcl.Expression) cty.Value {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val
	case *hclsyntax.TemplateExpr:
		text := ""
		for _, part := range e.Parts {
			piece := literal(part)
			if piece.Type() != cty.String {
				return cty.DynamicVal
			}
			text += piece.AsString()
		}
		return cty.StringVal(text)
	}
	return cty.DynamicVal
}

func (d *decoder) text(a *hcl.Attribute) string {
	if a == nil {
		return ""
	}
	value := literal(a.Expr)
	if value.Type() != cty.String {
		d.fail(a.Expr.Range(), "%s must be a string in quotes", a.Name)
		return ""
	}
	return value.AsString()
}

func (d *decoder) number(a *hcl.Attribute) int {
	if a == nil {
		return 0
	}
	var n int32
	if gocty.FromCtyValue(literal(a.Expr), &n) != nil {
		d.fail(a.Expr.Range(), "%s must be a whole number that is not negative, without quotes", a.Name)
	}
	return int(n)
}

func (d *decoder) each(a *hcl.Attribute, visit func(text string, at hcl.Range)) {
	if a == nil {
		return
	}
	list, ok := a.Expr.(*hclsyntax.TupleConsExpr)
	if !ok {
		d.fail(a.Expr.Range(), `%s must be a list of strings, as in ["a", "b"]`, a.Name)
		return
	}
	if len(list.Exprs) == 0 && a.Name != "except" {
		d.fail(a.Expr.Range(), "%s is empty, which could mean all or none; leave it out to match all", a.Name)
	}
	for _, element := range list.Exprs {
		if value := literal(element); value.Type() == cty.String {
			visit(value.AsString(), element.Range())
		} else {
			d.fail(element.Range(), "each element of %s must be a string in quotes", a.Name)
		}
	}
}

func (d *decoder) patterns(a *hcl.Attribute) (patterns []plan.Pattern) {
	d.each(a, func(text string, at hcl.Range) {
		pattern, err := plan.ParsePattern(text)
		for _, fault := range diag.From(err) {
			d.add(diag.List{fault.At(hclsafe.Range(at))})
		}
		patterns = append(patterns, pattern)
	})
	return patterns
}
