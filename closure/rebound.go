package closure

import (
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// widenRebound selects all instances of a resource that has been given another provider
// configuration. The state records one for all of them, so applying a single instance
// would hand the others to a provider that has never planned them.
func (b *builder) widenRebound() {
	b.addWritesFor(OtherProvider, b.reboundInPart())
}

// refuseRebound is widenRebound for a destroy, which must not take the other instances.
func (b *builder) refuseRebound() {
	written := b.writeSet()
	survives := func(instance target.Address) bool { return !written.Contains(instance) }
	for _, resource := range b.reboundInPart() {
		if resource.Kind() != target.Data && slices.ContainsFunc(b.storedIn(resource), survives) { // a data source has nothing to lose
			b.report(diag.Errorf(diag.Unproven, "only some instances of %s are destroyed, but %s", resource, causeTexts[OtherProvider]).
				About(resource).WithFix("apply that change first: %s", remedy.Apply(resource)))
		}
	}
}

// reboundInPart returns such resources of which only some instances are selected, each once.
func (b *builder) reboundInPart() []target.Address {
	return slices.DeleteFunc(b.namedByKey(slices.Values(b.writes), b.providerChecked), func(resource target.Address) bool {
		return !b.isRebound(resource) || b.writeSet().Contains(resource)
	})
}

// namedByKey returns the resources of which selectors name an instance, and whose provider is still to be checked.
func (b *builder) namedByKey(selectors iter.Seq[target.Address], checked map[target.Address]bool) (resources []target.Address) {
	if b.request.Unsafe || b.request.Config == nil {
		return nil
	}
	for selector := range selectors {
		if resource := selector.WithKey(target.Key{}); resource != selector && isStored(selector.Block()) && !checked[resource] {
			checked[resource] = true
			resources = append(resources, resource)
		}
	}
	return resources
}

// leaveOutRebound is widenRebound for an exclusion: if one instance keeps its provider, so must the others.
func (b *builder) leaveOutRebound() {
	var rebound []target.Address
	for _, whole := range b.namedByKey(b.barred.All(), map[target.Address]bool{}) {
		for resource := range b.request.State.Resources(whole) {
			if b.isRebound(resource) {
				rebound = append(rebound, resource)
			}
		}
	}
	if len(rebound) > 0 {
		b.leaveOut(omission{target.NewSet(rebound...), "an instance is excluded, and " + causeTexts[OtherProvider]})
	}
}

func (s *Scope) isRebound(resource target.Address) bool {
	configured := s.configuredProvider(resource.Block())
	_, alias, _ := strings.Cut(configured.Name(), ".")
	for object := range s.request.State.Objects(resource) {
		recorded := object.Provider()
		return configured.Kind() == target.Provider && (recorded.Module != configured.Module() || recorded.Alias != alias)
	}
	return false
}

// configuredProvider follows a resource's provider through the module calls that hand it down. An orphan has the zero Block.
func (s *Scope) configuredProvider(resource target.Block) target.Block {
	var provider graph.Node
	for e := range s.graph.Dependencies(resource) {
		if e.Kind == graph.Provider && e.Argument == "provider" {
			provider, _ = s.graph.Node(e.To)
		}
	}
	for handedDown := true; handedDown; {
		handedDown = false
		for e := range s.graph.Dependencies(provider.Block) {
			above, _ := s.graph.Node(e.To)
			if above.Provider == provider.Provider && e.To.Kind() == target.Provider && e.To.Module() != e.From.Module() {
				provider, handedDown = above, true
				break
			}
		}
	}
	return provider.Block
}
