package terragrunt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	tree "github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// file is one file of a config. An included file means something else in each config that includes it.
type file struct {
	config *config
	name   string
	body   *hclsyntax.Body
	scope  *eval.Scope
	locals map[string]*eval.Value

	label, strategy string // of its include block
	// outer is the stack file whose autoinclude block this is. All but dependencies mean what they do there.
	outer *file
}

func (r *reading) parse(name string) (*hclsyntax.Body, error) {
	r.opened = append(r.opened, name)
	return r.parsed.Try(name, func() (*hclsyntax.Body, error) {
		src, err := tree.Directory{FS: r.Files}.Read(name)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(name, ".json") {
			return parseJSON(&syntax.File{Name: name, Src: src})
		}
		return hclsafe.Parse(src, name)
	})
}

func (c *config) open(name string) *file {
	body, err := c.parse(name)
	if err != nil {
		c.problems = append(c.problems, diag.From(err)...)
		body = &hclsyntax.Body{}
	}
	return c.newFile(name, body)
}

func (c *config) newFile(name string, body *hclsyntax.Body) *file {
	f := &file{config: c, name: name, body: body, locals: map[string]*eval.Value{}}
	dir := path.Dir(name)
	watch := func(call eval.FileCall) { c.noteFileCall(dir, call) }
	f.scope = eval.New(nil, eval.Inputs{Dialect: f, Watch: watch, FS: c.Files, Dir: dir, AbsoluteDir: snapshot.Absolute(dir)})
	return f
}

func blocksOf(body *hclsyntax.Body, typ string) []*hclsyntax.Block {
	return slices.DeleteFunc(slices.Clone(body.Blocks), func(b *hclsyntax.Block) bool { return b.Type != typ })
}

func (f *file) blocks(typ string) []*hclsyntax.Block { return blocksOf(f.body, typ) }

func labelOf(block *hclsyntax.Block) string { return strings.Join(block.Labels, ".") }

// argument returns null for one that is not set.
func (f *file) argument(body *hclsyntax.Body, name string) *eval.Value {
	attribute := body.Attributes[name]
	if attribute == nil {
		return null()
	}
	return f.scope.Evaluate(attribute.Expr).Value
}

// bodyValue returns a block as an object.
func (f *file) bodyValue(body *hclsyntax.Body) *eval.Value {
	fields := map[string]*eval.Value{}
	for name := range body.Attributes {
		fields[name] = f.argument(body, name)
	}
	for _, nested := range body.Blocks {
		name := nested.Type + " " + labelOf(nested)
		fields[name] = eval.Unknown(name, f.bodyValue(nested.Body), cmp.Or(fields[name], null()))
	}
	return eval.Object(fields)
}

func (f *file) labelled(typ string) map[string]*eval.Value {
	values, rest := f.argument(f.body, typ).Fields()
	if rest != nil {
		values[""] = rest
	}
	for _, block := range f.blocks(typ) {
		values[labelOf(block)] = f.bodyValue(block.Body)
	}
	return values
}

// readApart names what a [Unit] has fields for, and what acts only through references to it.
var readApart = []string{"inputs", "locals", "include", "dependency", "dependencies", "generate", "remote_state", "feature", "catalog"}

// otherSettings returns the hooks, extra arguments, roles and whatever else the file sets.
func (f *file) otherSettings() map[string]*eval.Value {
	settings := map[string]*eval.Value{}
	for name := range f.body.Attributes {
		if !slices.Contains(readApart, name) {
			settings[name] = f.argument(f.body, name)
		}
	}
	for _, block := range f.body.Blocks {
		if slices.Contains(readApart, block.Type) {
			continue
		}
		fields, _ := f.bodyValue(block.Body).Fields()
		if block.Type == "terraform" {
			delete(fields, "source")
		}
		if len(fields) > 0 {
			settings[block.Type] = eval.Object(fields)
		}
	}
	return settings
}

func (f *file) localNames() (names []string) {
	for _, block := range f.blocks("locals") {
		names = slices.AppendSeq(names, maps.Keys(block.Body.Attributes))
	}
	slices.Sort(names)
	return names
}

func (f *file) local(name string) *eval.Value {
	if value := f.locals[name]; value != nil {
		return value
	}
	f.locals[name] = eval.Failure("no such local value, or a cycle")
	for _, block := range f.blocks("locals") {
		if block.Body.Attributes[name] != nil {
			f.locals[name] = f.argument(block.Body, name)
		}
	}
	return f.locals[name]
}

// exposedNames returns the attributes that the file has when it is used as a value.
func (f *file) exposedNames() []string {
	names := []string{"locals", "inputs", "dependency", "dependencies", "generate", "remote_state", "terraform"}
	return append(names, slices.Sorted(maps.Keys(f.body.Attributes))...)
}

func (f *file) exposed(name string) *eval.Value {
	return f.config.guarded(f.name+" "+name, func() *eval.Value {
		switch blocks := f.blocks(name); {
		case name == "locals":
			return objectOf(f.localNames(), f.local)
		case name == "dependency":
			return objectOf(f.config.dependencyNames(), f.config.dependencyValue)
		case name == "generate":
			return eval.Object(f.labelled(name))
		case len(blocks) > 0:
			return f.bodyValue(blocks[0].Body)
		}
		return f.argument(f.body, name)
	})
}

func objectOf(names []string, valueOf func(string) *eval.Value) *eval.Value {
	fields := make(map[string]*eval.Value, len(names))
	for _, name := range names {
		fields[name] = valueOf(name)
	}
	return eval.Object(fields)
}

// Reference implements eval.Dialect. It evaluates no more than the traversal names,
// since the parts of two files may refer to each other.
func (f *file) Reference(t hcl.Traversal) (*eval.Value, hcl.Traversal) {
	if f.outer != nil && t.RootName() != "dependency" {
		return f.outer.Reference(t)
	}
	c := f.config
	switch t.RootName() {
	case "local":
		return member(t[1:], f.localNames, f.local)
	case "unit", "stack":
		return c.places(t.RootName()), t[1:]
	case "dependency":
		if syntax.AttributeAt(t, 2) == "inputs" { // which older versions have
			configPath, _ := c.dependencyArgument(syntax.AttributeAt(t, 1), "config_path")
			return c.readFile("read_terragrunt_config", []*eval.Value{configPath}), t[2:]
		}
		return member(t[1:], c.dependencyNames, c.dependencyValue)
	case "include":
		return c.included(t[1:])
	case "feature":
		name := syntax.AttributeAt(t, 1)
		return eval.Unknown("feature "+name, cmp.Or(c.labelled("feature")[name], null())), t[min(2, len(t)):]
	case "values":
		return c.values(), t[1:]
	}
	return eval.Unknown(t.RootName()), t[1:]
}

// member returns the attribute that the first step names, or else the whole object.
func member(steps hcl.Traversal, names func() []string, valueOf func(string) *eval.Value) (*eval.Value, hcl.Traversal) {
	if name := syntax.AttributeAt(steps, 0); name != "" {
		return valueOf(name), steps[1:]
	}
	return objectOf(names(), valueOf), steps
}

func (c *config) included(steps hcl.Traversal) (*eval.Value, hcl.Traversal) {
	all := map[string]*eval.Value{}
	for _, f := range c.includes {
		switch {
		case f.label == "":
			return member(steps, f.exposedNames, f.exposed)
		case f.label == syntax.AttributeAt(steps, 0):
			return member(steps[1:], f.exposedNames, f.exposed)
		case len(steps) == 0:
			all[f.label] = objectOf(f.exposedNames(), f.exposed)
		}
	}
	return eval.Object(all), steps
}
