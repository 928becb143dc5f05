package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/target"
)

// source is a changing block that an argument may read.
type source struct {
	block     target.Block
	keys      string // the instance keys written on the way to it
	complete  bool   // they name one instance
	attribute string // empty if not known
	reference string // as the argument has it
	edges     graph.Path
	weak      bool // it feeds for_each, which the argument may not use
	guessed   bool // known only as a dependency in the prior state
}

// trace is where an expression's value comes from.
type trace struct {
	sources []source
	partial bool // it passes through something that a plan leaves out
}

func (t *trace) add(other trace, reference string) {
	t.partial = t.partial || other.partial
	for _, s := range other.sources {
		s.reference = reference
		t.sources = append(t.sources, s)
	}
}

// references follows references in a plan's configuration, and in the HCL graph if there is one.
type references struct {
	plan     *Plan
	changing map[target.Block][]*member
	ordered  []target.Block

	modules   map[string]*moduleConfig // by prefix, such as "module.a."
	resources map[string]*node
	traces    map[string]trace
	answers   map[question][]source
	recorded  map[target.Block][]string
}

type question struct {
	block    target.Block
	argument string
}

type moduleConfig struct {
	prefix     string
	parent     *moduleConfig
	call, body *node
}

func newReferences(p *Plan, changing map[target.Block][]*member) *references {
	return &references{
		plan: p, changing: changing, ordered: slices.SortedFunc(maps.Keys(changing), target.Block.Compare),
		traces: map[string]trace{}, answers: map[question][]source{},
	}
}

func (r *references) index(m *moduleConfig) {
	r.modules[m.prefix] = m
	for _, resource := range m.body.attr("resources").all() {
		r.resources[m.prefix+resource.attr("address").str()] = resource
	}
	for _, call := range m.body.attr("module_calls").all() {
		r.index(&moduleConfig{m.prefix + "module." + call.key + ".", m, call, call.attr("module")})
	}
}

func (r *references) resource(block target.Block) (*moduleConfig, *node) {
	if r.modules == nil {
		r.modules, r.resources = map[string]*moduleConfig{}, map[string]*node{}
		r.index(&moduleConfig{body: r.plan.config().attr("root_module")})
	}
	return r.modules[strings.TrimPrefix(block.Module().String()+".", ".")], r.resources[block.String()]
}

func (r *references) answer(q question, find func() []source) []source {
	if len(r.changing) < 2 {
		return nil
	}
	sources, ok := r.answers[q]
	if !ok {
		sources = find()
		r.answers[q] = sources
	}
	return sources
}

// inGraph reports whether the graph can speak for block.
func (r *references) inGraph(block target.Block) bool {
	_, ok := r.plan.graph.Node(block)
	return ok
}

// sources returns the changing blocks that one argument of block reads.
func (r *references) sources(block target.Block, argument string) []source {
	return r.answer(question{block, argument}, func() []source {
		module, resource := r.resource(block)
		expression := resource.attr("expressions").attr(argument)
		t := r.expression(module, resource, expression)
		// Dynamic blocks are left out, even next to static ones of the same type.
		t.partial = t.partial || expression == nil || expression.is(listNode)
		if r.inGraph(block) {
			return merge(t, r.walkValues(block, argument))
		}
		if t.partial && (expression != nil || resource == nil || r.mayBeDynamic(block, argument)) {
			return append(t.sources, r.guesses(block, t.sources, firstLocal(expression))...)
		}
		return t.sources
	})
}

// opaque reports whether an argument's value comes from somewhere that cannot be followed.
func (r *references) opaque(block target.Block, argument string) bool {
	module, resource := r.resource(block)
	return !r.inGraph(block) && r.expression(module, resource, resource.attr("expressions").attr(argument)).partial
}

// mayBeDynamic tells a dynamic block from a computed attribute, neither of which has an expression.
func (r *references) mayBeDynamic(block target.Block, argument string) bool {
	return r.changing[block][0].change.After().node.attr(argument).index(0).is(objectNode)
}

func firstLocal(expression *node) (name string) {
	expression.any(func(n *node) bool {
		if n.key == "references" {
			if i := slices.IndexFunc(n.children, func(n *node) bool { return strings.HasPrefix(n.text, "local.") }); i >= 0 {
				name = n.children[i].text
			}
		}
		return name != ""
	})
	return name
}

// merge gives the plan's references, which know attributes and keys, the
// graph's edges, and adds what only the graph has.
func merge(t trace, walked []source) []source {
	merged, byBlock := slices.Clone(t.sources), map[target.Block]source{}
	for _, s := range walked {
		byBlock[s.block] = s
	}
	direct := map[target.Block]bool{}
	for i, s := range merged {
		merged[i].edges, direct[s.block] = byBlock[s.block].edges, true
	}
	for _, s := range walked {
		if t.partial && (!direct[s.block] || len(s.edges) > 1) {
			merged = append(merged, s)
		}
	}
	return merged
}

// expression traces an expression or nested block. The owner is the resource
// or module call that it is written in.
func (r *references) expression(m *moduleConfig, owner, e *node) (t trace) {
	if m == nil || e.attr("constant_value") != nil {
		return t
	}
	if !e.attr("references").index(0).is(stringNode) {
		for _, child := range e.all() {
			inner := r.expression(m, owner, child)
			t.sources, t.partial = append(t.sources, inner.sources...), t.partial || inner.partial
		}
		return t
	}
	previous := ""
	for _, reference := range e.attr("references").children {
		// Each reference is followed by its own prefixes.
		if text := reference.text; !strings.HasPrefix(previous, text+".") && !strings.HasPrefix(previous, text+"[") {
			t.add(r.reference(m, owner, text), text)
		}
		previous = reference.text
	}
	return t
}

// referenceParts are the kind or type, the name, the key and the attribute.
var referenceParts = regexp.MustCompile(`^((?:data\.)?[^.\[]+)\.([^.\[]+)(` + anyKey + `)?(?:\.([^.\[]+))?`)

func (r *references) reference(m *moduleConfig, owner *node, text string) trace {
	parts := referenceParts.FindStringSubmatch(text)
	if parts == nil {
		return trace{}
	}
	switch kind, name, key, attribute := parts[1], parts[2], parts[3], parts[4]; kind {
	case "local":
		return trace{partial: true}
	case "each":
		if name == "value" {
			return r.expression(m, nil, owner.attr("for_each_expression"))
		}
	case "var":
		return r.once(m.prefix+"var."+name, func() trace { return r.expression(m.parent, m.call, m.call.attr("expressions").attr(name)) })
	case "module":
		return r.outputs(r.modules[m.prefix+"module."+name+"."], key, attribute)
	default:
		if address, err := target.Parse(m.prefix + kind + "." + name + key); err == nil && r.changing[address.Block()] != nil {
			key = address.Last().Key.String()
			return trace{sources: []source{{block: address.Block(), keys: key, complete: key != "", attribute: attribute}}}
		}
	}
	return trace{}
}

// outputs traces one output of a called module, or all of them.
func (r *references) outputs(child *moduleConfig, key, name string) (t trace) {
	if child == nil {
		return trace{partial: true}
	}
	outputs := child.body.attr("outputs").all()
	if output := child.body.attr("outputs").attr(name); output != nil {
		outputs = []*node{output}
	}
	for _, output := range outputs {
		t.add(r.once(child.prefix+"output."+output.key, func() trace { return r.expression(child, nil, output.attr("expression")) }), "")
	}
	repeated := child.call.attr("count_expression") != nil || child.call.attr("for_each_expression") != nil
	for i, s := range t.sources {
		if repeated && strings.HasPrefix(s.block.String(), child.prefix) {
			t.sources[i].keys, t.sources[i].complete = key+s.keys, key != "" && s.complete
		}
	}
	return t
}

// once remembers a trace without its repeats, which also ends any loop.
func (r *references) once(name string, find func() trace) trace {
	t, ok := r.traces[name]
	if ok {
		return t
	}
	r.traces[name] = trace{}
	t = find()
	seen := map[[3]string]bool{}
	t.sources = slices.DeleteFunc(slices.Clone(t.sources), func(s source) bool {
		id := [3]string{s.block.String(), s.keys, s.attribute}
		defer func() { seen[id] = true }()
		return seen[id]
	})
	r.traces[name] = t
	return t
}

// triggers returns the changing blocks in block's replace_triggered_by.
func (r *references) triggers(block target.Block) []source {
	return r.answer(question{block, "replace_triggered_by "}, func() []source {
		if r.inGraph(block) {
			return r.walk(block, func(e graph.Edge) bool {
				return e.From == block && (e.Kind == graph.ReplaceTriggeredBy || e.Kind == graph.State)
			})
		}
		return r.guesses(block, nil, "")
	})
}

// awaited returns the changing blocks that a data source waits for.
func (r *references) awaited(block target.Block) []source {
	return r.answer(question{block, "depends_on "}, func() (found []source) {
		if r.inGraph(block) {
			return r.walk(block, func(e graph.Edge) bool { return e.Kind != graph.Trigger && e.Kind != graph.Provider })
		}
		module, resource := r.resource(block)
		for m, owner := module, resource; m != nil; m, owner = m.parent, m.call {
			for _, dependency := range owner.attr("depends_on").all() {
				found = append(found, r.within(m.prefix, dependency.str())...)
			}
		}
		for _, s := range r.expression(module, resource, resource.attr("expressions")).sources {
			found = append(found, source{block: s.block, reference: s.reference})
		}
		return append(found, r.guesses(block, found, "")...)
	})
}

// within returns the changing blocks that an entry of depends_on selects.
func (r *references) within(prefix, dependency string) (found []source) {
	address, err := target.Parse(prefix + dependency)
	if err != nil {
		return nil
	}
	if address.Kind() != target.Module {
		return []source{{block: address.Block(), reference: dependency}}
	}
	module := address.Unkeyed()
	for _, block := range r.ordered {
		if module.Contains(block.Module()) {
			found = append(found, source{block: block, reference: dependency})
		}
	}
	return found
}

// guesses returns the changing blocks among those that the prior state records
// as dependencies. That list is transitive, so the nearest come first.
func (r *references) guesses(block target.Block, known []source, reference string) (found []source) {
	if r.recorded == nil {
		r.record()
	}
	for _, name := range r.recorded[block] {
		address, err := target.Parse(name)
		other := address.Block()
		if err == nil && r.changing[other] != nil && !slices.ContainsFunc(known, func(s source) bool { return s.block == other }) {
			found = append(found, source{block: other, reference: reference, guessed: true})
		}
	}
	slices.SortStableFunc(found, func(a, b source) int { return len(r.recorded[b.block]) - len(r.recorded[a.block]) })
	return found
}

// record reads the dependencies of changing blocks from the prior state.
func (r *references) record() {
	r.recorded = map[target.Block][]string{}
	walkState(jsonscan.New(r.plan.priorState), func(e stateEntry) {
		address, err := target.Parse(e.subject)
		if block := address.Block(); err == nil && r.changing[block] != nil && len(r.recorded[block]) == 0 {
			r.recorded[block] = slices.Compact(slices.Sorted(decode(e.dependsOn, masks{}).texts))
		}
	})
}
