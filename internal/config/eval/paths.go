package eval

// A value can lead to a file in two ways. A function may open it, or a provider may, if the path is among its arguments:
//
//	source_dir = "${path.module}/functions/${each.key}"
//
// Both give patterns, so a path that is partly unknown still rules out the files that do not fit it.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/target"
)

// FileCall is a call of a function that reads files.
type FileCall struct {
	Scope *Scope
	// Expr is nil for a call in a template file. The last call in Scope that had one renders that template.
	Expr *hclsyntax.FunctionCallExpr
	// Paths holds patterns for the files, as the call names them.
	Paths []string
	// IsKnown says that the result is made from the content of one known file.
	// Unrendered says that the files are templates, of whose calls nothing is told.
	IsKnown, Unrendered bool
}

func (f *frame) tellWatcher(function string, arguments []*Value, e *hclsyntax.FunctionCallExpr) {
	if f.inputs.Watch == nil || !readsFile(function) || len(arguments) == 0 {
		return
	}
	call := FileCall{Scope: f.Scope, Expr: e, Paths: arguments[0].Paths(), IsKnown: arguments[0].isKnown() && function != "fileset"}
	call.Unrendered = function == "templatefile" && (!arguments[0].isKnown() || anyFailed(arguments))
	if f.templates > 0 {
		call.Expr = nil
	}
	if function == "fileset" {
		dirs := call.Paths
		call.Paths = nil
		for _, name := range pattern.Glob(arguments[len(arguments)-1].Patterns()...) {
			for _, dir := range dirs {
				call.Paths = append(call.Paths, cmp.Or(dir, ".")+"/"+name)
			}
		}
	}
	f.inputs.Watch(call)
}

// Paths is [Value.Patterns] for the name of a file. One that a plan writes is outside any repository.
func (v *Value) Paths() []string {
	o := outliner{stepsLeft: outlineSteps, isPath: true}
	return o.patterns(v)
}

const (
	writtenFile    = "/(written by the plan)"
	outputArgument = "output_path" // of an archive_file
)

// pathAttribute returns what an attribute of a resource holds if it is a path, or nil.
func pathAttribute(whole, key *Value) *Value {
	name, _ := toName(key)
	isWritten := whole.isKnown() && whole.constant.RawEquals(cty.StringVal(writtenFile))
	if isWritten || name == outputArgument || name != "query" && strings.Contains(whole.operation, "data.external.") {
		return text(writtenFile)
	}
	if whole.instance == nil {
		return nil
	}
	b := whole.instance.block
	if name == "output" && b.kind == target.Resource && strings.HasPrefix(b.name, "terraform_data.") {
		name = "input"
	}
	argument := b.body().Attributes[name]
	if argument == nil {
		return nil
	}
	return b.Evaluate(whole.instance.key, argument.Expr).Value
}

// opensNothing reports whether an argument, or a key in one, is known not to make a plan read what it names.
func opensNothing(name string) bool {
	return slices.Contains([]string{"tags", "labels", "description", outputArgument, "provisioner", "connection", "lifecycle", "depends_on"}, name) ||
		strings.HasSuffix(name, "_tags") || strings.HasSuffix(name, "_labels")
}

// Mentions returns patterns for the strings in an argument that a provider may take as paths.
// It reports false if the evaluator has given up on a part.
func (v *Value) Mentions(argument string) (patterns []string, isComplete bool) {
	if opensNothing(argument) {
		return nil, true
	}
	isComplete = true
	walk(v, map[*Value]bool{}, func(next *Value) (parts []*Value) {
		all, _, listed := rounds(next)
		for _, r := range all {
			if !opensNothing(nameOf(r.key)) {
				parts = append(parts, r.value)
			}
		}
		name, isArgument := strings.CutPrefix(next.operation, "argument ")
		switch {
		case listed, isArgument && opensNothing(name), strings.HasPrefix(next.operation, obtainedPrefix):
		case next.operation == givingUp:
			isComplete = false
		case !next.isKnown() || next.constant.Type() == cty.String:
			paths := next.Paths()
			patterns = append(patterns, paths...)
			if slices.ContainsFunc(paths, func(p string) bool { return pattern.Prefix(p) == "" }) {
				return next.wholeOperands(isArgument)
			}
		}
		return parts
	})
	slices.Sort(patterns)
	return slices.Compact(patterns), isComplete
}

// wholeOperands returns those that a value may hold whole, if it may start with anything.
func (v *Value) wholeOperands(isArgument bool) (whole []*Value) {
	for i, operand := range v.operands {
		isKey := v.operation == indexing && i == 1
		isPiece := operand.isKnown() && (v.operation == "template" || operand.constant.RawEquals(cty.StringVal(".")))
		if isArgument || !isKey && !isPiece {
			whole = append(whole, operand)
		}
	}
	return whole
}
