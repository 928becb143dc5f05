// Package randomws makes seeded, valid workspaces with pending edits, for
// testing closures against the real engines, and shrinks those that fail.
package randomws

import (
	"fmt"
	"math/rand/v2"
)

type kind int

const (
	resource kind = iota
	data
	local
	call
	output
)

type repetition int

const (
	single repetition = iota
	counted
	keyed
	sized // count = var.size
)

// shape is a declaration on one side of the edit. It refers only to earlier
// items of its module, which keeps every workspace free of cycles.
type shape struct {
	name       string
	repetition repetition
	instances  int
	version    int // a literal in its input
	generation int // a literal that forces its replacement

	inputs, triggers, dependsOn, replacedWith []ref
	createFirst, ignoresInput, checks         bool
	// provider picks a resource's configuration, or those that a call passes.
	provider int
	keying
}

// ref names an earlier item, or for a negative index a variable. How it is read varies with form.
type ref struct {
	index, form int
	// In a keyed case, an access other than 0 picks a way to read by key, and key picks the key.
	access, key int
}

type item struct {
	kind          kind
	callee        int
	before, after *shape
	condition     condition
	// These say how the edit is made.
	moved, forgotten, imported, tainted bool
	movedLongAgo                        bool // both sides have a moved block that has nothing left to move
}

// Case is a root module, the modules that it calls, and edits to both.
type Case struct {
	modules       [][]item // the first is the root; each calls only later ones
	size, release [2]int   // root variables, before and after
	template      [2]int
	// providerNames are the modules' local names for the built-in provider.
	providerNames [3]string
	catalog       *catalog // nil unless the case is keyed

	isChecked   bool                         // from FirstChecked on
	validations [3][len(validated)]condition // by module
	broken      int                          // the id of the condition that fails after the edit

	// Dir is the name of the root module's directory.
	Dir string
	// Linked says that the engine is started through a link to it.
	Linked bool
}

type generator struct {
	*rand.Rand
	tangled bool
}

// firstTangled is the seed from which cases have more edits, data sources and
// lifecycle settings. Faults that take several of those at once are rare otherwise.
const firstTangled = 1_000_000

// seldom is chance for a feature of which tangled cases have more.
func (g generator) seldom(percent int) bool {
	if g.tangled {
		percent *= 3
	}
	return g.chance(percent)
}

func (g generator) chance(percent int) bool { return g.IntN(100) < percent }

var dirNames = []string{"root", "root", "two words", "infra [prod]", "{a,b}*?", "é ${x} %{y} 'q'"}

// Generate returns the case of a seed.
func Generate(seed uint64) Case {
	isKeyed := seed >= FirstKeyed && (seed < FirstChecked || seed%16 >= 4)
	isTangled := seed >= firstTangled && (seed < FirstKeyed || seed%4 >= 2)
	g := generator{rand.New(rand.NewPCG(seed, 0x7fc1)), isTangled}
	c := Case{modules: make([][]item, 3), size: [2]int{2, 2}}
	c.Dir, c.Linked = dirNames[g.IntN(len(dirNames))], g.chance(25)
	for m := range c.providerNames {
		c.providerNames[m] = []string{"terraform", "core"}[g.IntN(2)]
	}
	for m, count := range []int{5 + g.IntN(5), 3 + g.IntN(3), 2 + g.IntN(2)} {
		for i := range count + 2 {
			it := item{kind: []kind{resource, resource, resource, resource, resource, data, local, call, call}[g.IntN(9)]}
			if g.tangled && g.chance(20) {
				it.kind = []kind{data, data, call}[g.IntN(3)]
			}
			if it.kind == call && m == len(c.modules)-1 {
				it.kind = resource
			} else if it.kind == call {
				it.callee = m + 1 + g.IntN(len(c.modules)-m-1)
			}
			if i >= count {
				it.kind = output
			}
			it.before = g.shape(c.modules[m], it.kind, fmt.Sprint("n", i))
			if it.kind == output {
				it.before.name = fmt.Sprint("o", i-count)
			}
			it.after, it.movedLongAgo = new(*it.before), g.chance(15)
			c.modules[m] = append(c.modules[m], it)
		}
	}
	edits := 1 + g.IntN(5)
	if g.tangled {
		edits += 2
	}
	for range edits {
		g.edit(&c)
	}
	if isKeyed {
		g.addKeys(&c)
	}
	if seed >= FirstChecked {
		g.addConditions(&c)
	}
	return c
}

func (g generator) refs(earlier []item, most int) (refs []ref) {
	for range g.IntN(most + 1) {
		r := ref{index: g.IntN(len(earlier)+2) - 2, form: g.IntN(12)}
		if r.index < 0 || earlier[r.index].kind != output {
			refs = append(refs, r)
		}
	}
	return refs
}

// triggers picks among the resources, since nothing else can be one.
func (g generator) triggers(earlier []item) (refs []ref) {
	for i, it := range earlier {
		if it.kind == resource && g.IntN(len(earlier)) < 2 {
			refs = append(refs, ref{index: i, form: g.IntN(12)})
		}
	}
	return refs
}

func (g generator) shape(earlier []item, k kind, name string) *shape {
	s := &shape{name: name, inputs: g.refs(earlier, 3), instances: 1 + g.IntN(2)}
	if k == local || k == output {
		return s
	}
	if g.chance(45) {
		s.repetition = repetition(1 + g.IntN(3))
	}
	if g.seldom(20) {
		s.dependsOn = g.refs(earlier, 2)
	}
	if g.chance(50) {
		s.triggers = g.refs(earlier, 2)
	}
	if g.seldom(25) {
		s.replacedWith = g.triggers(earlier)
	}
	if g.chance(40) {
		s.provider = g.IntN(4)
	}
	s.createFirst, s.ignoresInput, s.checks = g.chance(15), g.chance(8), g.seldom(10)
	return s
}

func (g generator) edit(c *Case) {
	m := max(g.IntN(5)-2, 0)
	i := g.IntN(len(c.modules[m]))
	it := &c.modules[m][i]
	if it.before == nil || it.after == nil {
		return
	}
	switch s := it.after; g.IntN(21) {
	case 0, 1, 16, 17:
		s.version++
	case 2, 3, 4:
		s.generation++
	case 5:
		s.instances = g.IntN(4)
	case 6:
		s.repetition, it.moved = repetition(g.IntN(4)), g.chance(50)
	case 7, 8:
		if it.kind != output {
			s.name, it.moved = s.name+"x", g.chance(75)
		}
	case 9, 10:
		it.after, it.forgotten = nil, g.chance(40)
	case 11:
		it.before, it.imported = nil, g.chance(60)
	case 12:
		it.after = g.shape(c.modules[m][:i], it.kind, s.name)
	case 13:
		s.createFirst = !s.createFirst
		it.tainted = g.chance(50)
	case 14:
		c.size[1] = 1 + g.IntN(3)
	case 18:
		s.provider = g.IntN(4)
	case 19, 20: // hands create_before_destroy down to something new
		s.createFirst = true
		s.inputs = append(g.refs(c.modules[m][:i], 3), s.inputs...)
	default:
		c.release[1], c.template[1] = g.IntN(2), g.IntN(2)
	}
}
