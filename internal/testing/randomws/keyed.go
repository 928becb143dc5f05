package randomws

import (
	"math/rand/v2"
	"slices"
)

// FirstKeyed is the seed from which cases also make instances from a catalog,
// refer to them by key, and edit the catalog. Half of them are tangled.
const FirstKeyed = 2_000_000

// These repetitions follow the catalog.
const (
	listed   repetition = sized + 1 + iota // for_each over every entry
	chained                                // for_each over an earlier block that has every entry
	filtered                               // for_each over the enabled entries
	numbered                               // count, one for each row
	gated                                  // count, 0 or 1
)

func (r repetition) hasEveryKey() bool { return r == listed || r == chained }

func (r repetition) isByEntry() bool { return r.hasEveryKey() || r == filtered }

// keying says how a declaration uses the catalog. Each number picks one of several forms.
type keying struct {
	iteration int
	readsOwn  int // 0 is for a declaration that reads no entry
	source    ref // what it is chained to, or whose ids a call passes
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// addKeys turns a finished case into a keyed one. So it has all that other cases have.
func (g generator) addKeys(c *Case) {
	c.catalog = g.catalog()
	for m, items := range c.modules {
		var repeated []int
		for i := range items {
			it := &items[i]
			follows := g.repetitionFor(it.kind, m)
			// Both sides draw the same numbers, so that what was not edited stays so.
			seed := g.Uint64()
			changesRepetition := it.before != nil && it.after != nil && it.before.repetition != it.after.repetition
			exempt := pick(g, it.before, it.after)
			for _, s := range []*shape{it.before, it.after} {
				if s == nil {
					continue
				}
				if follows != single && (!changesRepetition || s != exempt) {
					s.follow(follows)
				}
				generator{Rand: rand.New(rand.NewPCG(seed, 0))}.keyShape(s, repeated)
			}
			if follows != single {
				repeated = append(repeated, i)
			}
			it.tainted = it.tainted && follows != gated
		}
	}
}

// repetitionFor returns single for what is to stay as it is. Only the root
// repeats calls, since instances would multiply and make a seed slow.
func (g generator) repetitionFor(k kind, module int) repetition {
	canRepeat := k == resource || k == data || k == call && module == 0
	if !canRepeat || !g.chance([]int{75, 50, 35}[module]) {
		return single
	}
	return pick(g, listed, listed, listed, listed, chained, chained, filtered, numbered, numbered, gated)
}

func (s *shape) follow(r repetition) {
	s.repetition, s.instances = r, 1
	if r == gated { // nothing may count on its first instance
		s.instances = 0
	}
}

// keyShape makes most references keyed, and adds some to the earlier items that follow the catalog.
func (g generator) keyShape(s *shape, repeated []int) {
	s.keying = keying{iteration: g.IntN(60), readsOwn: g.IntN(6), source: ref{index: -1}}
	s.inputs, s.triggers, s.replacedWith = slices.Clone(s.inputs), slices.Clone(s.triggers), slices.Clone(s.replacedWith)
	if len(repeated) > 0 {
		s.source = ref{index: pick(g, repeated...), form: g.IntN(12)}
		reads := pick(g, &s.inputs, &s.inputs, &s.triggers)
		*reads = append(*reads, ref{index: pick(g, repeated...), form: g.IntN(12)})
	}
	for _, refs := range [][]ref{s.inputs, s.triggers, s.replacedWith} {
		for i := range refs {
			if g.chance(90) {
				refs[i].access, refs[i].key = 1+g.IntN(1000), g.IntN(1000)
			}
		}
	}
}
