package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Condition is an HCL expression over before, after and change, such as after.acl == "public-read".
//
// To a condition, a sensitive or redacted value is unknown. If an unknown decides it, or it fails, it is
// undecided: a rule that restricts then applies, and one that allows does not. No finding quotes a value.
type Condition struct {
	expr      hclsyntax.Expression
	attribute plan.Path // the first that it reads
	// knowsMoves says that it reads change.previous_address, and so tells the two addresses of a move apart itself.
	knowsMoves bool
}

// ParseCondition reads a condition. The error matches [diag.InvalidPolicy].
func ParseCondition(text string) (*Condition, error) {
	expr, err := hclsafe.ParseExpression([]byte(text), "condition", hcl.InitialPos)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidPolicy, "the condition cannot be read: %s", diag.From(err)[0].Summary)
	}
	return newCondition(expr)
}

var conditionNames = []string{"before", "after", "change"}

func newCondition(expr hclsyntax.Expression) (*Condition, error) {
	c := &Condition{expr: expr}
	var faults diag.List
	fail := func(at hcl.Range, format string, args ...any) {
		faults = append(faults, diag.Errorf(diag.InvalidPolicy, format, args...).At(hclsafe.Range(at)))
	}
	for _, reference := range expr.Variables() {
		root, field := reference.RootName(), firstField(reference)
		switch {
		case !slices.Contains(conditionNames, root):
			fail(reference.SourceRange(), "a condition has no %s; it can read %s", root, strings.Join(conditionNames, ", "))
		case root == "change" && field != "" && !describeChange(new(plan.Plan), plan.Change{}, target.Address{}).Type().HasAttribute(field):
			fail(reference.SourceRange(), "change has no attribute %s", field)
		case root == "change" && field == "previous_address":
			c.knowsMoves = true
		case root != "change" && field != "" && c.attribute == (plan.Path{}):
			c.attribute = plan.Path{}.Attr(field)
		}
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics { // the visitor returns none
		if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall {
			if _, known := functions[call.Name]; !known {
				fail(call.NameRange, "a condition has no function %s", call.Name)
			}
		}
		return nil
	})
	if len(faults) > 0 {
		return nil, faults.Err()
	}
	return c, nil
}

func firstField(reference hcl.Traversal) string {
	if len(reference) > 1 {
		if field, ok := reference[1].(hcl.TraverseAttr); ok {
			return field.Name
		}
	}
	return ""
}

// test returns the condition's result for the subject at one of its addresses or, if it is undecided, the reason.
// A nil condition holds.
func (c *Condition) test(pl *plan.Plan, s subject, address target.Address) (holds bool, doubt string) {
	if c == nil {
		return true, ""
	}
	if c.knowsMoves {
		address = s.Address
	}
	if pl == nil {
		return false, "only the plan's summary is at hand"
	}
	change, found := pl.Change(s.Object)
	if !found || c.expr == nil {
		return false, "there are no values for it"
	}
	defer func() {
		if recover() != nil { // cty panics on some operations that have no result
			holds, doubt = false, "it fails"
		}
	}()
	result, problems := c.expr.Value(&hcl.EvalContext{Functions: functions, Variables: map[string]cty.Value{
		"before": withoutSecrets(change.Before()), "after": withoutSecrets(change.After()), "change": describeChange(pl, change, address),
	}})
	switch {
	case problems.HasErrors(): // a problem's detail may quote a value
		return false, "it fails (" + strings.ToLower(problems[0].Summary) + ")"
	case !result.IsKnown():
		return false, "it depends on a value that is sensitive, redacted, or not known yet"
	case result.IsNull() || result.Type() != cty.Bool:
		return false, "it is neither true nor false"
	}
	return result.True(), ""
}

// withoutSecrets makes each secret unknown, and each object with a redacted key, since that may stand for any key.
func withoutSecrets(v plan.Value) cty.Value {
	value, _ := v.Cty() // an absent one is null
	value, _ = cty.Transform(value, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		switch t := part.Type(); {
		case part.IsMarked(), t == cty.String && isRedacted(part.AsString()),
			t.IsObjectType() && slices.ContainsFunc(slices.Collect(maps.Keys(t.AttributeTypes())), isRedacted):
			return cty.DynamicVal, nil
		}
		return part, nil
	})
	return value
}

func isRedacted(text string) bool { return strings.Contains(text, plan.RedactedText) }

func describeChange(pl *plan.Plan, change plan.Change, address target.Address) cty.Value {
	lifecycle := cty.DynamicVal
	if settings := config.LifecycleOf(pl.Graph(), change.Address().Block()); settings != nil {
		lifecycle = cty.ObjectVal(map[string]cty.Value{
			"prevent_destroy": cty.BoolVal(settings.PreventDestroy), "create_before_destroy": cty.BoolVal(settings.CreateBeforeDestroy),
		})
	}
	previous := cty.NullVal(cty.String)
	if from, moves := change.PreviousAddress(); moves {
		previous = cty.StringVal(from.String())
	}
	var actions []cty.Value
	for _, action := range change.Actions() {
		actions = append(actions, cty.StringVal(action))
	}
	return cty.ObjectVal(map[string]cty.Value{
		"address":          cty.StringVal(address.String()),
		"previous_address": previous,
		"type":             cty.StringVal(address.Last().Type),
		"provider":         cty.StringVal(change.Provider()),
		"actions":          cty.TupleVal(actions),
		"reason":           cty.StringVal(string(change.Reason())),
		"importing":        cty.BoolVal(change.Importing()),
		"lifecycle":        lifecycle,
	})
}
