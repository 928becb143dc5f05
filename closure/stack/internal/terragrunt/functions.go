package terragrunt

import (
	"cmp"
	"crypto/sha256"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// Call implements eval.Dialect. The evaluator takes any function that is
// missing here as unknown, which is right for get_aws_account_id and the like.
func (f *file) Call(function string, arguments []*eval.Value) *eval.Value {
	if f.outer != nil {
		return f.outer.Call(function, arguments)
	}
	c := f.config
	switch function {
	case "get_env":
		return c.getEnv(arguments)
	case "jsondecode", "yamldecode":
		if document, isKnown := textOf(cmp.Or(arguments...)); isKnown && len(arguments) == 1 {
			return c.shared(function+document, func() *eval.Value { return decode(function, document) })
		}
	case "run_cmd":
		return c.runCommand(arguments)
	case "get_terragrunt_dir":
		return text(snapshot.Absolute(c.dir))
	case "get_original_terragrunt_dir":
		return text(snapshot.Absolute(c.origin))
	case "get_repo_root":
		return text(snapshot.Absolute("."))
	case "get_path_from_repo_root":
		return text(c.dir)
	case "get_path_to_repo_root":
		return text(snapshot.Relative(c.dir, "."))
	case "get_parent_terragrunt_dir":
		return text(snapshot.Absolute(f.parentDir(arguments)))
	case "path_relative_to_include":
		return text(snapshot.Relative(f.parentDir(arguments), c.dir))
	case "path_relative_from_include":
		return text(snapshot.Relative(c.dir, f.parentDir(arguments)))
	case "find_in_parent_folders":
		return c.findInParents(arguments)
	case "read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file":
		return c.readFile(function, arguments)
	case "mark_as_read", "mark_glob_as_read":
		return c.markAsRead(function, arguments)
	case "timestamp", "uuid", "bcrypt": // these differ in every run, which is no edit
		return eval.Unknown(function, arguments...)
	}
	return nil
}

// parentDir returns the directory of the included file that a function's arguments mean.
func (f *file) parentDir(arguments []*eval.Value) string {
	c := f.config
	if f != c.own {
		return path.Dir(f.name)
	}
	label := ""
	if len(arguments) > 0 {
		label, _ = textOf(arguments[0])
	}
	for _, included := range c.includes {
		if included.label == label || len(c.includes) == 1 {
			return path.Dir(included.name)
		}
	}
	return c.dir
}

func (c *config) findInParents(arguments []*eval.Value) *eval.Value {
	name, parents := FileName, snapshot.Upwards(c.dir)[1:]
	if len(arguments) > 0 {
		given, isKnown := textOf(arguments[0])
		if !isKnown {
			choices := slices.Clone(arguments[1:])
			for _, dir := range parents {
				choices = append(choices, eval.Prefixed(snapshot.Absolute(dir)+"/", arguments[0]))
			}
			return eval.OneOf(choices...)
		}
		name = given
	}
	for _, dir := range parents {
		if c.Files.Has(path.Join(dir, name)) {
			return text(snapshot.Absolute(path.Join(dir, name)))
		}
	}
	if len(arguments) > 1 {
		return arguments[1]
	}
	return eval.Failure("find_in_parent_folders")
}

func (c *config) readFile(function string, arguments []*eval.Value) *eval.Value {
	if len(arguments) == 0 {
		return eval.Failure(function)
	}
	written, isKnown := textOf(arguments[0])
	if !isKnown {
		return c.readUnknownFile(function, arguments)
	}
	name, isInside := snapshot.Locate(c.dir, written)
	if !isInside {
		return eval.Unknown(function, arguments...)
	}
	if c.Files.Has(path.Join(name, FileName)) {
		name = path.Join(name, FileName)
	}
	switch {
	case c.Files.IsAbsent(name):
		return c.readUnknownFile(function, arguments)
	case !c.Files.Has(name) && len(arguments) > 1:
		return arguments[1]
	case !c.Files.Has(name):
		return eval.Failure(function)
	case function == "read_terragrunt_config":
		return c.config(c.origin, name).exposed()
	case function == "read_tfvars_file":
		body := c.open(name).body
		return c.shared("variables in "+name, func() *eval.Value { return asJSON(body) })
	}
	c.opened = append(c.opened, name)
	encrypted, err := fs.ReadFile(c.Files, name)
	if err != nil {
		return eval.Failure(function)
	}
	sum := sha256.Sum256(encrypted)
	return eval.Unknown(function + string(sum[:]))
}

// readUnknownFile counts every file that fits a path, and all that those read as configuration.
func (c *config) readUnknownFile(function string, arguments []*eval.Value) *eval.Value {
	if c.leaveToCases(arguments[0]) {
		return eval.Obtained(function, arguments...)
	}
	operands := slices.Clone(arguments)
	problems := len(c.problems)
	for _, written := range arguments[0].Patterns() {
		c.reads = append(c.reads, snapshot.Read{How: snapshot.Opens, Dir: c.dir, Text: written})
		p, isInside := snapshot.Locate(c.dir, written)
		if function != "read_terragrunt_config" || !isInside || p == pattern.Any {
			continue
		}
		for _, name := range append(c.Files.Find(p), c.Files.Find(path.Join(p, FileName))...) {
			if strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".hcl") {
				operands = append(operands, text(name), c.config(c.origin, name).exposed())
			}
		}
	}
	c.problems = c.problems[:problems] // a file that is broken may not be the one
	return eval.Unknown(function, operands...)
}

// noteFileCall records the files of a call such as file, where its result does not show their content.
func (r *reading) noteFileCall(dir string, call eval.FileCall) {
	for _, written := range call.Paths {
		name, _ := snapshot.Locate(dir, written)
		switch {
		case call.Unrendered:
			r.reads = append(r.reads, snapshot.Read{How: snapshot.Renders, Dir: dir, Text: written})
		case call.IsKnown && !r.Files.IsAbsent(name):
			r.opened = append(r.opened, name)
		default:
			r.reads = append(r.reads, snapshot.Read{How: snapshot.Opens, Dir: dir, Text: written})
		}
	}
}

func (c *config) markAsRead(function string, arguments []*eval.Value) *eval.Value {
	if len(arguments) == 0 {
		return eval.Failure(function)
	}
	marked := arguments[len(arguments)-1] // a boundary may come first
	paths, result := marked.Patterns(), marked
	if function == "mark_glob_as_read" {
		paths, result = pattern.Glob(paths...), eval.Matches(marked)
	}
	for _, written := range paths {
		for _, dir := range []string{c.dir, c.origin} {
			c.reads = append(c.reads, snapshot.Read{How: snapshot.Opens, Dir: dir, Text: written})
			if function == "mark_as_read" { // it may be a directory
				c.reads = append(c.reads, snapshot.Read{How: snapshot.Opens, Dir: dir, Text: path.Join(written, pattern.Any)})
			}
		}
	}
	return result
}

func (c *config) runCommand(arguments []*eval.Value) *eval.Value {
	var words []string
	for _, argument := range arguments {
		words = append(words, argument.Patterns()...)
	}
	words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "--terragrunt-") })
	if strings.Join(words, " ") == "git rev-parse --show-toplevel" {
		return text(snapshot.Absolute("."))
	}
	c.reads = append(c.reads, snapshot.Command(c.dir, words)...)
	return eval.Obtained("run_cmd", arguments...)
}

// shared computes a constant once for all units. Anything else is computed by each.
func (r *Reader) shared(key string, compute func() *eval.Value) *eval.Value {
	constant := r.constants.Get(key, func() cty.Value {
		constant, _ := compute().Known()
		return constant
	})
	if constant.IsKnown() {
		return eval.Constant(constant)
	}
	return compute()
}

// asJSON returns a variable file, which can refer to nothing.
func asJSON(body *hclsyntax.Body) *eval.Value {
	scope, fields := eval.New(nil, eval.Inputs{}), map[string]*eval.Value{}
	for name, attribute := range body.Attributes {
		fields[name] = scope.Evaluate(attribute.Expr).Value
	}
	value := eval.Object(fields)
	if constant, isKnown := value.Known(); isKnown {
		if encoded, err := stdlib.JSONEncode(constant); err == nil {
			return eval.Constant(encoded)
		}
	}
	return eval.Unknown("jsonencode", value)
}

func decode(function, document string) *eval.Value {
	call := &hclsyntax.FunctionCallExpr{Name: function, Args: []hclsyntax.Expression{&hclsyntax.LiteralValueExpr{Val: cty.StringVal(document)}}}
	return eval.New(nil, eval.Inputs{}).Evaluate(call).Value
}
