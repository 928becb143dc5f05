package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// Instance is the configuration of one instance of a block.
type Instance struct {
	// Arguments holds the arguments by name, then the nested blocks, then what the enclosing calls set.
	Arguments []Argument
	// Reads is all that the instance depends on. Needs, Sees and Files are as in a [Result].
	Reads, Needs, Sees *Reads
	Files              []string
}

// ModuleCall names the argument that stands for what the calls above an instance set.
const ModuleCall = "module call"

// Argument is an argument or a nested block.
type Argument struct {
	Name  string
	At    hcl.Range
	Value *Value
}

// Evaluate evaluates an expression as if it were an argument of one instance. In a repeated block the zero key stands for any.
func (b *Block) Evaluate(key target.Key, expr hclsyntax.Expression) *Result {
	return b.scope.run(b.iterate(key), expr.Range(), func(f *frame) *Value { return f.evaluate(expr) })
}

// Instance evaluates the block for one key. In a repeated block the zero key stands for any.
// An instance that the block lacks has no arguments, and reads what decides that.
func (b *Block) Instance(key target.Key) Instance {
	each := b.iterate(key)
	instance := Instance{Reads: Union(each.reads, b.scope.reads)}
	if !b.admits(key) {
		return instance
	}
	result := b.scope.run(each, b.body().Range(), func(f *frame) *Value {
		instance.Arguments = f.topLevel(b)
		values := make([]*Value, len(instance.Arguments))
		for i, argument := range instance.Arguments {
			values[i] = argument.Value
		}
		return Unknown("instance", values...)
	})
	if result.Value.trait == volatile { // the evaluator gave up
		instance.Arguments = []Argument{{Name: "body", At: b.body().Range(), Value: result.Value}}
	}
	if b.open {
		instance.Arguments = append(instance.Arguments, Argument{Name: "instances", At: b.deciding.Range(), Value: b.expansion.Value})
	}
	if call := b.scope.call; call != nil {
		instance.Arguments = append(instance.Arguments, Argument{Name: ModuleCall, At: call.body().Range(), Value: b.scope.setting})
	}
	instance.Reads = Union(instance.Reads, result.Value.reads)
	instance.Needs, instance.Sees, instance.Files = result.Needs, result.Sees, result.Files
	return instance
}

// Inputs returns the one digest of all that the configuration gives an instance of this evaluator:
// its arguments and nested blocks by name, its lifecycle, and what the calls above it set.
func (s *Scope) Inputs(instance Instance) Digest {
	values := make([]*Value, 0, 2*len(instance.Arguments))
	for _, argument := range instance.Arguments {
		values = append(values, s.label(argument.Name), argument.Value)
	}
	return s.Digest(&Value{constant: cty.DynamicVal, operation: "inputs", operands: values})
}

func (e *evaluator) sortedArguments(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return e.arguments.Get(body, func() []*hclsyntax.Attribute {
		return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int { return strings.Compare(a.Name, b.Name) })
	})
}

func (f *frame) topLevel(b *Block) []Argument {
	body := b.body()
	arguments := make([]Argument, 0, len(body.Attributes)+len(body.Blocks)+1)
	for _, attribute := range f.sortedArguments(body) {
		argument := Argument{Name: attribute.Name, At: attribute.SrcRange}
		switch {
		case attribute.Name == "count", attribute.Name == "for_each":
			continue
		case attribute.Name == "to" && b.kind == target.Import: // an address, and no reference
			address, keys := syntax.AddressText(attribute.Expr, true)
			argument.Value = Unknown("address "+address, f.all(keys...)...)
		default:
			argument.Value = f.argument(attribute)
		}
		arguments = append(arguments, argument)
	}
	first := len(arguments)
	for _, nested := range body.Blocks {
		arguments = append(arguments, Argument{Name: syntax.GeneratedType(nested), At: nested.Range(), Value: f.nested(nested)})
	}
	// Only the order among blocks of one type means something.
	slices.SortStableFunc(arguments[first:], func(a, b Argument) int { return strings.Compare(a.Name, b.Name) })
	return arguments
}

func (f *frame) argument(attribute *hclsyntax.Attribute) *Value {
	if attribute.Name == "depends_on" {
		return f.dependsOn(attribute.Expr)
	}
	return f.evaluate(attribute.Expr)
}

func isDynamic(block *hclsyntax.Block) bool {
	return block.Type == "dynamic" && len(block.Labels) == 1 && block.Body.Attributes["for_each"] != nil
}

// nested returns an unknown that stands for a nested block.
func (f *frame) nested(block *hclsyntax.Block) *Value {
	if isDynamic(block) {
		return f.dynamic(block)
	}
	return f.nestedBody(block)
}

func (f *frame) nestedBody(block *hclsyntax.Block) *Value {
	var values []*Value
	for _, attribute := range f.sortedArguments(block.Body) {
		namesNoValue := isDynamic(block) && (attribute.Name == "for_each" || attribute.Name == "iterator")
		if !namesNoValue {
			values = append(values, Unknown("argument "+attribute.Name, f.evaluate(attribute.Expr)))
		}
	}
	for _, inner := range block.Body.Blocks {
		values = append(values, f.nested(inner))
	}
	v := Unknown(fmt.Sprintf("block %s %q", block.Type, block.Labels), values...)
	f.see(v.reads)
	return v
}

func (f *frame) dynamic(block *hclsyntax.Block) *Value {
	iterator := block.Labels[0]
	if named := block.Body.Attributes["iterator"]; named != nil {
		quoted, _ := toName(f.evaluate(named.Expr)) // in JSON syntax
		iterator = cmp.Or(hcl.ExprAsKeyword(named.Expr), quoted)
	}
	source := f.evaluate(block.Body.Attributes["for_each"].Expr)
	key, value := target.StringKey("key"), target.StringKey("value")
	content := func(r round) []*Value {
		f.bind(iterator, &Value{constant: cty.DynamicVal, items: collect(false, []entry{{key: key, value: r.iterator}, {key: value, value: r.value}})})
		defer func() { f.bound = f.bound.outer }()
		return []*Value{f.nestedBody(block)}
	}
	all, _, listed := rounds(source)
	var values []*Value
	if !listed {
		values = []*Value{source, f.inAnyRound(source, content)}
	}
	for _, r := range all {
		values = append(values, content(r)...)
	}
	return Unknown("dynamic block", values...).alsoReading(source.Reads())
}
