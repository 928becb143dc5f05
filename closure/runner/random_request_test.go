package runner_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// choice is what a trial asks for.
type choice struct {
	runner.Request
	// selects says, without the product's matcher, what the targets or the exclusions mean.
	selects func(target.Address) bool
	// drifts changes what the data sources read.
	drifts bool
	// broken is the condition that is made to fail, once one is picked.
	broken *randomws.Condition
}

func (c *choice) String() string {
	if c == nil {
		return "none yet"
	}
	request, _ := json.Marshal(c.Request) // a request always encodes
	return fmt.Sprintf("%s, drift: %t", request, c.drifts)
}

func (c *choice) excludes() bool { return c.Excludes.Len()+len(c.ExcludePatterns) > 0 }

// planOptions make the full plan in the request's mode.
func (c *choice) planOptions() []string {
	switch {
	case c.Destroy:
		return []string{"-destroy"}
	case c.RefreshOnly:
		return []string{"-refresh-only"}
	case c.Replace.Len() > 0:
		return []string{"-replace=" + c.Replace.String()}
	}
	return nil
}

func (c *choice) isHonouredBy(h history) error {
	addresses := instancesIn(h.before)
	for change := range h.full.Changes() {
		addresses = append(addresses, change.Address())
	}
	for _, address := range addresses {
		if c.selects(address) && h.scope.Covers(address) == c.excludes() {
			return fmt.Errorf("it is wrong about %s", address)
		}
	}
	return nil
}

func (c *choice) note(seen features) {
	seen.note(byPattern, len(c.TargetPatterns)+len(c.ExcludePatterns) > 0)
	seen.note(refreshOnly, c.RefreshOnly)
	seen.note(ofDataSource, slices.ContainsFunc(slices.Collect(c.Targets.Union(c.Excludes).All()), isData))
}

func isData(address target.Address) bool { return address.Kind() == target.Data }

// choose draws more for the seeds from randomws.FirstChecked on, so that the earlier ones keep their requests.
func choose(seed uint64, full *plan.Plan, before *state.State) *choice {
	c := &choice{Request: *chooseRequest(seed, full)}
	selectors, patterns := &c.Targets, &c.TargetPatterns
	if c.excludes() {
		selectors, patterns = &c.Excludes, &c.ExcludePatterns
	}
	c.selects = func(address target.Address) bool { return selectors.Contains(address) }
	if seed < randomws.FirstChecked || c.All {
		return c
	}
	random := rand.New(rand.NewPCG(seed, 2))
	c.RefreshOnly = len(c.planOptions()) == 0 && random.IntN(6) == 0
	// A mode needs a full plan of its own anyway.
	c.drifts = c.RefreshOnly || len(c.planOptions()) > 0 && random.IntN(2) == 0 || random.IntN(12) == 0
	sources := slices.DeleteFunc(instancesIn(before), func(address target.Address) bool { return !isData(address) })
	if own := rand.New(rand.NewPCG(seed, 4)); len(sources) > 0 && (own.IntN(5) == 0 || c.drifts && own.IntN(2) == 0) {
		source := sources[own.IntN(len(sources))]
		*selectors = selectors.Union(target.NewSet([]target.Address{source, source.Unkeyed()}[own.IntN(2)]))
	}
	if random.IntN(4) == 0 {
		addresses := slices.Collect(selectors.All())
		text, matches := patternFor(addresses[0], random)
		*selectors, *patterns = target.NewSet(addresses[1:]...), []string{text}
		c.selects = func(address target.Address) bool { return selectors.Contains(address) || matches(address) }
	}
	return c
}

// patternFor returns a pattern that takes in a selector, and what the pattern means.
func patternFor(selector target.Address, random *rand.Rand) (string, func(target.Address) bool) {
	last, block := selector.Last(), selector.WithKey(target.Key{})
	key, hasTextKey := last.Key.AsString()
	switch {
	case hasTextKey && random.IntN(3) > 0: // a.b["*1"]
		end := key[len(key)-1:]
		return fmt.Sprintf(`%s["*%s"]`, block, end), func(address target.Address) bool {
			for ; !address.IsRoot(); address = address.Parent() {
				other, _ := address.Last().Key.AsString()
				if block.Contains(address) && address.Block() == block.Block() && strings.HasSuffix(other, end) {
					return true
				}
			}
			return false
		}
	case !last.Key.IsZero() && random.IntN(2) == 0: // a.b[*], which leaves an instance that has no key yet
		return block.String() + "[*]", func(address target.Address) bool {
			return address.Block() == block.Block() && block.Contains(address) && !address.Last().Key.IsZero()
		}
	case last.Kind == target.Resource && random.IntN(2) == 0: // *.a.b
		return "*.terraform_data." + last.Name, func(address target.Address) bool {
			return address.Kind() == target.Resource && address.Last().Name == last.Name
		}
	}
	return block.String() + "*", func(address target.Address) bool { // a.b*, which takes the name after a move too
		isSibling := block.Parent().Contains(address) && address.Block().Module() == block.Block().Module() && address.Kind() == last.Kind
		return block.Contains(address) || isSibling && strings.HasPrefix(address.Last().Name, last.Name)
	}
}

// chooseRequest selects what the full plan knows of, mostly what changes, at a random breadth.
func chooseRequest(seed uint64, full *plan.Plan) *runner.Request {
	random := rand.New(rand.NewPCG(seed, 1))
	var pool, existing []target.Address
	for change := range full.Changes() {
		if change.Address().Kind() != target.Resource {
			continue
		}
		pool = append(pool, change.Address())
		if change.Mutates() {
			pool = append(pool, change.Address(), change.Address())
		} else {
			existing = append(existing, change.Address())
		}
		if previous, moved := change.PreviousAddress(); moved {
			pool = append(pool, previous)
		}
	}
	if len(pool) == 0 {
		return &runner.Request{All: true}
	}
	slices.SortFunc(pool, target.Address.Compare)
	slices.SortFunc(existing, target.Address.Compare)
	var selectors []target.Address
	for range 1 + random.IntN(3) {
		address := pool[random.IntN(len(pool))]
		forms := []target.Address{address, address, address.WithKey(target.Key{}), address.Unkeyed(), address.Parent(), address.Parent().Unkeyed(), address.Parent().Parent()}
		selectors = append(selectors, cmp.Or(forms[random.IntN(len(forms))], address))
	}
	request := &runner.Request{Targets: target.NewSet(selectors...)}
	switch mode := random.IntN(20); {
	case mode < 3:
		request.Targets, request.Excludes = target.Set{}, request.Targets
	case mode < 6:
		request.Destroy = true
	case mode < 7:
		request.Targets, request.Excludes, request.Destroy = target.Set{}, request.Targets, true
	case mode < 9:
		request.WithDependents = true
	case mode < 11 && len(existing) > 0:
		request.Replace = target.NewSet(existing[random.IntN(len(existing))])
	}
	return request
}
