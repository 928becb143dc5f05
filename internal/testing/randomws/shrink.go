package randomws

import (
	"cmp"
	"maps"
	"slices"
)

// Smaller returns the cases that differ from c by one simplification.
func (c Case) Smaller() (smaller []Case) {
	if c.Dir != dirNames[0] || c.Linked {
		plain := c
		plain.Dir, plain.Linked = dirNames[0], false
		smaller = append(smaller, plain)
	}
	for _, catalog := range c.catalog.smaller() {
		simpler := c
		simpler.catalog = catalog
		smaller = append(smaller, simpler)
	}
	for m, items := range c.modules {
		for v, validation := range c.validations[m] {
			if validation.id != 0 {
				simpler := c
				simpler.validations[m][v] = condition{}
				smaller = append(smaller, simpler)
			}
		}
		for i, it := range slices.Backward(items) {
			with := func(change func(*item)) {
				copied := c
				copied.modules = slices.Clone(c.modules)
				copied.modules[m] = slices.Clone(items)
				change(&copied.modules[m][i])
				if !maps.Equal(copied.Before(), c.Before()) || !maps.Equal(copied.After(), c.After()) || copied.modules[m][i].tainted != it.tainted {
					smaller = append(smaller, copied)
				}
			}
			with(func(it *item) { *it = item{kind: it.kind} })
			with(func(it *item) { it.after, it.tainted = cmp.Or(it.before, it.after), false })
			with(func(it *item) { it.condition = condition{} })
			with(func(it *item) { it.condition.reads = nil })
			for _, simplify := range []func(*shape){
				func(s *shape) { s.repetition = single },
				func(s *shape) { s.inputs = nil },
				func(s *shape) { s.triggers = nil },
				func(s *shape) { s.inputs = s.inputs[min(1, len(s.inputs)):] },
				func(s *shape) { s.inputs = s.inputs[:min(1, len(s.inputs))] },
				func(s *shape) { s.readsOwn = 0 },
				func(s *shape) { s.source = ref{index: -1} },
				func(s *shape) { s.dependsOn = nil },
				func(s *shape) { s.replacedWith = nil },
				func(s *shape) { s.provider = 0 },
				func(s *shape) { s.createFirst, s.ignoresInput, s.checks = false, false, false },
			} {
				with(func(it *item) {
					for _, side := range []**shape{&it.before, &it.after} {
						if *side != nil {
							*side = new(**side)
							simplify(*side)
						}
					}
				})
			}
		}
	}
	return smaller
}

// Shrink returns a case that still fails, and that no one simplification leaves failing.
func Shrink(c Case, fails func(Case) bool) Case {
	for shrunk := true; shrunk; {
		shrunk = false
		// Going on from the same position spares the candidates that have just been tried.
		for i, candidates := 0, c.Smaller(); i < len(candidates); {
			if fails(candidates[i]) {
				c, shrunk = candidates[i], true
				candidates = c.Smaller()
			} else {
				i++
			}
		}
	}
	return c
}
