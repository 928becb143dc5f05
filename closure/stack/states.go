package stack

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// anyState is the pattern for a state of which nothing is known.
func anyState() stateid.ID { return stateid.ID{Type: pattern.Any, Place: pattern.Any} }

// backend is a backend's configuration. Each string has alternatives, which are patterns.
type backend struct {
	types, workspaces []string
	settings          map[string][]string
}

// set adds the fields of an object to the settings, and reports whether those are all that it has.
func (b *backend) set(prefix string, object *eval.Value) (isComplete bool) {
	fields, rest := object.Fields()
	for name, value := range fields {
		if elements := value.Elements(); len(elements) == 1 { // a nested block, written as a list
			value = elements[0]
		}
		nested, _ := value.Fields()
		if len(nested) > 0 {
			b.set(prefix+name+".", value)
		} else if patterns := value.Patterns(); len(patterns) > 0 {
			b.settings[prefix+name] = patterns
		}
	}
	return rest == nil
}

// states returns patterns for the states that the backend may mean, for an engine that runs in dir.
func (b backend) states(dir string) []stateid.ID {
	const maxAlternatives = 64
	alternatives := []map[string]string{{}}
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		patterns := b.settings[name]
		if len(alternatives)*len(patterns) > maxAlternatives {
			patterns = []string{pattern.Any}
		}
		var longer []map[string]string
		for _, settings := range alternatives {
			for _, p := range patterns {
				settings = maps.Clone(settings)
				settings[name] = p
				longer = append(longer, settings)
			}
		}
		alternatives = longer
	}
	var ids []stateid.ID
	for _, typ := range b.types {
		if !pattern.IsLiteral(typ) {
			return []stateid.ID{anyState()}
		}
		for _, settings := range alternatives {
			for _, workspace := range b.workspaces {
				id := stateIn(dir, stateid.Backend{Type: typ, Settings: settings, Workspace: workspace})
				if !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			}
		}
	}
	return ids
}

func stateIn(dir string, b stateid.Backend) stateid.ID {
	if !b.IsLocal() {
		return b.Pattern()
	}
	b.Settings = maps.Clone(b.Settings)
	for name, fallback := range map[string]string{"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"} {
		b.Settings[name], _ = snapshot.Locate(dir, cmp.Or(b.Settings[name], fallback))
	}
	return b.Pattern()
}

// statesOf returns the type of a root's backend, and patterns for its states in all workspaces.
// It reads the files one by one, so it works for a root that cannot be loaded, which has no evaluation.
func (s *survey) statesOf(r *root, e *evaluation) (typ string, states []stateid.ID) {
	newBackend := func(types ...string) backend {
		everyWorkspace := []string{stateid.DefaultWorkspace, pattern.Segment}
		return backend{types: types, workspaces: everyWorkspace, settings: map[string][]string{}}
	}
	var backends []backend
	files, isBroken := s.summarise(r.view.files, r.view.dir)
	switch block := backendBlock(files); {
	case r.unit != nil && r.unit.Backends != nil:
		for _, written := range r.unit.Backends {
			b := newBackend(written.Type.Patterns()...)
			b.set("", written.Config)
			backends = append(backends, b)
		}
	case block != nil:
		b := newBackend(block.Type)
		if len(block.Labels) > 0 && block.Type == "backend" {
			b.types = block.Labels[:1]
		}
		b.setBody("", block.Body, e)
		backends = append(backends, b)
	case isBroken || r.unit != nil && r.unit.Err != nil:
		backends = append(backends, newBackend())
	default:
		backends = append(backends, newBackend(""))
	}
	for _, b := range backends {
		if len(b.types) != 1 || !pattern.IsLiteral(b.types[0]) {
			return "", []stateid.ID{anyState()}
		}
		typ, states = b.types[0], append(states, b.states(r.dir)...)
	}
	return typ, states
}

// backendBlock returns the block that says where the state is, or nil. That of an override file wins.
func backendBlock(files []summarised) *hclsyntax.Block {
	var origin config.Origin
	for _, f := range files {
		for _, decl := range f.decls {
			if declaresBackend(decl) && (origin.File == nil || syntax.IsOverride(f.Name)) {
				origin = config.Origin{File: f.File, Top: decl.Span}
			}
		}
	}
	if origin.File == nil {
		return nil
	}
	settings := values.BlockAt(origin)
	if settings == nil {
		return nil
	}
	for _, nested := range settings.Body.Blocks {
		if config.IsBackendBlock(nested.Type) {
			return nested
		}
	}
	return nil
}

func (b *backend) setBody(prefix string, body *hclsyntax.Body, e *evaluation) {
	fields := map[string]*eval.Value{}
	for name, attribute := range body.Attributes {
		switch {
		case e != nil:
			fields[name] = e.scope.Evaluate(attribute.Expr).Value
		case len(attribute.Expr.Variables()) == 0:
			fields[name] = eval.New(nil, eval.Inputs{}).Evaluate(attribute.Expr).Value
		default:
			fields[name] = eval.Unknown(name)
		}
	}
	b.set(prefix, eval.Object(fields))
	for _, nested := range body.Blocks {
		b.setBody(prefix+nested.Type+".", nested.Body, e)
	}
}
