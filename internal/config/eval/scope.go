package eval

import (
	"io/fs"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// Past one of these limits a value is unknown.
const (
	maxSteps     = 20_000_000 // expressions in one argument or named value
	maxDepth     = 2000       // named values in one chain, and brackets in a document
	maxInstances = 10_000_000
	maxProduct   = 1_000_000 // elements of a setproduct of values that are not known
	maxTemplates = 16
	maxFileBytes = 1 << 30
)

// Module is the source of a module at one place in the tree.
type Module interface {
	// Dir is what path.module gives.
	Dir() string
	// Body returns a declaration with its overrides merged in, or nil. That of a local value has one argument, "value".
	Body(kind target.Kind, name string) *hclsyntax.Body
	// Head is like Body, but may leave out all except count, for_each and the lifecycle's enabled.
	// A reference to a block needs no more, and so does not have it parsed.
	Head(kind target.Kind, name string) *hclsyntax.Body
	// Outputs returns the names of the outputs.
	Outputs() []string
	// Child returns the module that a call loads, or nil if it is not installed.
	Child(call string) Module
}

// Inputs is all that a configuration's values depend on besides its source. What is left out is unknown.
type Inputs struct {
	// Variables holds the values of root variables. The others have their defaults.
	Variables map[string]Assignment
	Workspace string

	// FS holds the files that functions read, and Dir is the root module in it.
	FS  fs.FS
	Dir string
	// AbsoluteDir is where the engine finds the root module, and StartDir is path.cwd.
	AbsoluteDir, StartDir string
	// Home is the user's directory.
	Home string

	// ProviderVersions is any text that differs when the providers' functions may.
	ProviderVersions string
	// Dialect, if set, replaces the names of a module, and adds functions.
	Dialect Dialect
	// Named, if set, adds to a digest the file that a string may name. If the string is
	// rooted, it was made from path.module or the like, and any word of it may be a path.
	Named func(text string, rooted bool) NamedFile
	// Watch, if set, is told of each call that reads files.
	Watch func(FileCall)
	// Recorded, if set, gives the attributes of resource instances, and makes sensitive
	// values known. The results then tell what was applied, and must not be shown.
	Recorded func(target.Address) (cty.Value, bool)
}

// evaluator is what the scopes of one tree share.
type evaluator struct {
	inputs    Inputs
	depth     int
	contents  Memo[string, content]
	parsed    Memo[*Value, hclsyntax.Expression]
	decoded   Memo[decoding, *Value]
	typed     Memo[*hclsyntax.Body, *constraint]
	arguments Memo[*hclsyntax.Body, []*hclsyntax.Attribute]
	splats    Memo[*hclsyntax.SplatExpr, *sharedSplat] // the last of each
	always    *Result                                  // the expansion of every block that has nothing to decide it

	// labels and keys hold what recurs in every instance, so that it is made and hashed once.
	labels  Memo[string, *Value]
	keys    Memo[target.Key, *Value]
	buffers [][]byte // that no hasher is using
}

// label returns an unknown without operands. It is shared, and so is what key returns.
func (e *evaluator) label(operation string) *Value {
	return e.labels.Get(operation, func() *Value { return Unknown(operation) })
}

func (e *evaluator) key(key target.Key) *Value {
	return e.keys.Get(key, func() *Value { return Constant(keyValue(key)) })
}

// Scope is one instance of a module. It remembers what it has evaluated.
type Scope struct {
	*evaluator
	module  Module
	address target.Address
	call    *Block // nil for the root
	each    *iteration
	// reads is what the instance's existence depends on, and what its calls wait for.
	reads   *Reads
	setting *Value

	named  Memo[declaration, *Result]
	blocks Memo[declaration, *Block]
}

type declaration struct {
	kind target.Kind
	name string
}

// New returns the scope of a root module.
func New(root Module, inputs Inputs) *Scope {
	e := &evaluator{inputs: inputs, always: &Result{Value: Constant(cty.True)}}
	return &Scope{evaluator: e, module: root, setting: Unknown("root")}
}

// Address returns the module instance. A step has no key where the scope stands for any instance of that call.
func (s *Scope) Address() target.Address { return s.address }

// StandsForAny reports whether the keys of the module's call, or of one above it, are not known.
func (s *Scope) StandsForAny() bool {
	return s.call != nil && (s.call.open || s.call.scope.StandsForAny())
}

// Inherited returns what the module instance's existence depends on, and what its calls wait for.
func (s *Scope) Inherited() *Reads { return s.reads }

// Below returns instances of a module below s. At each call, keysOf is given the step's key, and says which to follow.
func (s *Scope) Below(module target.Address, keysOf func(call *Block, wanted target.Key) []target.Key) []*Scope {
	scopes := []*Scope{s}
	for step := range module.Steps() {
		var children []*Scope
		for _, scope := range scopes {
			call := scope.Block(target.Module, step.Name)
			if call == nil {
				continue
			}
			for _, key := range keysOf(call, step.Key) {
				if child := call.Child(key); child != nil {
					children = append(children, child)
				}
			}
		}
		scopes = children
	}
	return scopes
}

// Setting returns an unknown that stands for the meta-arguments of the calls that lead to the module instance.
func (s *Scope) Setting() *Value { return s.setting }

// Evaluate evaluates an expression as if it were a local value of the module.
func (s *Scope) Evaluate(expr hclsyntax.Expression) *Result {
	return s.run(nil, expr.Range(), func(f *frame) *Value { return f.evaluate(expr) })
}

func (s *Scope) run(each *iteration, at hcl.Range, evaluate func(*frame) *Value) (result *Result) {
	if s.depth == maxDepth {
		return lost(at)
	}
	s.depth++
	defer func() {
		s.depth--
		if recover() != nil { // cty panics on some values that no sound configuration has
			result = lost(at)
		}
	}()
	f := &frame{Scope: s, each: each}
	v := evaluate(f)
	if f.steps > maxSteps {
		return lost(at)
	}
	if v.failed { // the whole plan fails, and no try elsewhere can catch it
		v = Unknown("error", v)
	}
	return &Result{Value: v, Needs: Union(f.needs...), Sees: Union(f.sees...), Files: f.files}
}

func lost(at hcl.Range) *Result {
	v := givenUp(at)
	return &Result{Value: v, Sees: v.reads}
}

// Named evaluates a variable, a local value or an output. It returns nil if there is none of that name.
func (s *Scope) Named(kind target.Kind, name string) *Result {
	key := declaration{kind, name}
	result, isBegun := s.named[key]
	if result != nil {
		return result
	}
	body := s.module.Body(kind, name)
	if body == nil {
		return nil
	}
	if isBegun { // a cycle
		return s.named.Set(key, lost(body.Range()))
	}
	s.named.Set(key, nil)
	if kind == target.Variable {
		unvalidated := s.named.Set(key, s.variable(name, body)) // a validation reads its own variable
		return s.named.Set(key, s.validated(unvalidated, body))
	}
	return s.named.Set(key, s.run(nil, body.Range(), func(f *frame) *Value { return f.declaredValue(body) }))
}

// declaredValue evaluates a local value or an output.
func (f *frame) declaredValue(body *hclsyntax.Body) *Value {
	attribute := body.Attributes["value"]
	if attribute == nil {
		return Failure("no value")
	}
	v := f.concealed(f.ofDeclaredType(f.evaluate(attribute.Expr), body), body)
	if waits := body.Attributes["depends_on"]; waits != nil {
		v = v.alsoReading(f.dependsOn(waits.Expr).Reads())
	}
	return v.alsoReading(f.conditions(body))
}

// conditions returns what the validations or preconditions in a body read.
func (f *frame) conditions(body *hclsyntax.Body) *Reads {
	var reads *Reads
	for _, nested := range body.Blocks {
		reads = Union(reads, f.nested(nested).Reads())
	}
	return reads
}

// concealed makes the value of a sensitive or ephemeral declaration unknown, so that no key can come from it.
func (f *frame) concealed(v *Value, body *hclsyntax.Body) *Value {
	for _, name := range []string{"sensitive", "ephemeral"} {
		attribute := body.Attributes[name]
		if attribute == nil || f.inputs.Recorded != nil {
			continue
		}
		if truth, decided := f.evaluate(attribute.Expr).Truth(); truth || !decided {
			return f.opaque(name, v).with(secret)
		}
	}
	return v
}
