package instances

// Against a revision, a module instance with the same arguments and the same source is not looked into. With
//
//	module "tenant" {
//	  for_each = local.tenants
//	  size     = each.value.size
//	}
//
// and an edit of one tenant's size, var.size is compared in every instance, and what is made from it only in that one.
// This holds for a block that takes nothing from outside but through those arguments: no data source, no computed path, no clock.

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/target"
)

// enclosure says that a block's inputs follow from some variables of a repeated call above it.
type enclosure struct {
	call      target.Address // the outermost repeated one
	variables []string
}

// callInstance compares an instance of such a call with the earlier one.
type callInstance struct {
	now, earlier *eval.Scope
	isSame       eval.Memo[string, bool]
}

type scopeSet map[*eval.Scope]bool

// sitesOutside returns the instances of a block that are in none of the module instances.
func (s scopeSet) sitesOutside(root *eval.Scope, block target.Block) []site {
	keysOf := func(call *eval.Block, wanted target.Key) []target.Key {
		return slices.DeleteFunc(slices.Clone(new(survey).keysOf(call, wanted)), func(key target.Key) bool { return s[call.Child(key)] })
	}
	var outside survey
	outside.add(root.Below(block.Module(), keysOf), block, target.Key{})
	return outside.sites
}

// unchangedInstances returns the module instances, now and earlier, in which all of a block is vouched for.
// It needs what the block depends on to have been audited.
func (a *auditor) unchangedInstances(block target.Block) scopeSet {
	found, isEnclosed := a.enclosureOf(block)
	if !isEnclosed {
		return nil
	}
	a.enclosed.Set(block, found)
	if !isNamedValue(block) && !isStored(block) || found.passes(block) {
		return nil
	}
	calls := a.calls.Get(found.call, func() []*callInstance { return a.comparableInstances(found.call) })
	unchanged := make(scopeSet, 2*len(calls))
	for _, call := range calls {
		differs := func(variable string) bool { return !a.isSameVariable(call, variable) }
		if !slices.ContainsFunc(found.variables, differs) && !a.unvouched.overlaps(call.now.Address()) && !a.hasDoubtfulObject(block, call.now) {
			unchanged[call.now], unchanged[call.earlier] = true, true
		}
	}
	return unchanged
}

// passes reports whether a block is a variable of the call's own module.
func (e enclosure) passes(block target.Block) bool {
	return block.Kind() == target.Variable && block.Module() == e.call
}

func (a *auditor) enclosureOf(block target.Block) (found enclosure, isEnclosed bool) {
	found.call = a.outermostRepeated(block)
	switch {
	case found.call.IsRoot() || a.evidence.Earlier == nil:
		return found, false
	case found.passes(block):
		return enclosure{found.call, []string{block.Name()}}, true
	case !a.isSameInItself(block):
		return found, false
	}
	for e := range a.tree.Graph.Dependencies(block) {
		above, isEnclosed := a.enclosed[e.To]
		if !isService(e.To) && e.To != found.call.Block() && (!isEnclosed || above.call != found.call) {
			return found, false
		}
		found.variables = append(found.variables, above.variables...)
	}
	slices.Sort(found.variables)
	found.variables = slices.Compact(found.variables)
	return found, true
}

// isSameInItself reports whether a block has the text, the files and the providers that it had.
func (a *auditor) isSameInItself(block target.Block) bool {
	earlier := a.evidence.Earlier
	if kind := block.Kind(); kind == target.Data || kind == target.Ephemeral || isService(block) || earlier.origins.changed[block] || earlier.hides(block) {
		return false
	}
	before, now := earlier.servicesOf(block), a.servicesOf(block)
	if before.sum != now.sum || before.doubt != "" || a.unvouched.isReadBy(now.reads) {
		return false
	}
	if !a.isSubject(block) || !isNamedValue(block) && !isStored(block) {
		return block.Kind() != target.Module || !earlier.isHidden(a.tree.Calls[block.Module()].Children[block.Name()])
	}
	scope := anyInstanceOf(a.root, block.Module())
	return scope != nil && a.inputsAt(site{block: block, scope: scope}).doubt == ""
}

// comparableInstances returns those instances of a call for which it sets the same as it did.
func (a *auditor) comparableInstances(call target.Address) (found []*callInstance) {
	for _, scope := range scopesOf(a.root, call) {
		was := a.evidence.Earlier.scopeFor(scope)
		if was != nil && !scope.StandsForAny() && isSameValue(was, was.Setting(), scope, scope.Setting()) && !a.unvouched.isReadBy(scope.Inherited()) {
			found = append(found, &callInstance{now: scope, earlier: was})
		}
	}
	return found
}

func (a *auditor) isSameVariable(call *callInstance, name string) bool {
	return call.isSame.Get(name, func() bool {
		was, now := call.earlier.Named(target.Variable, name), call.now.Named(target.Variable, name)
		return was != nil && isSameValue(call.earlier, was.Value, call.now, now.Value) && !a.unvouched.isReadBy(now.Value.Reads())
	})
}

func isSameValue(earlier *eval.Scope, was *eval.Value, scope *eval.Scope, now *eval.Value) bool {
	before := earlier.Digest(was)
	return before.Doubt == "" && before == scope.Digest(now)
}

// hasDoubtfulObject reports whether something besides the arguments speaks against a resource in a module instance.
func (a *auditor) hasDoubtfulObject(block target.Block, scope *eval.Scope) bool {
	if block.Kind() != target.Resource {
		return false
	}
	evidence := a.evidence
	selector := addressIn(scope.Address(), block)
	if evidence.Applied != nil && evidence.Applied(Subject{Block: block, At: selector}) {
		return true
	}
	return slices.ContainsFunc(a.stored.within(selector), func(instance target.Address) bool {
		isRefuted := evidence.Proofs != nil && evidence.Proofs(a.markOf(instance)) == Refuted
		return isRefuted || a.namesEditedFile(a.stored.of(block).objects[instance])
	})
}

// namesEditedFile searches an object, which holds the paths that the module has made from its arguments.
func (a *auditor) namesEditedFile(object *storedObject) bool {
	return slices.ContainsFunc(jsonscan.New(object.json).Texts(), func(text string) bool {
		return a.files.named(text, false) != a.evidence.Earlier.files.named(text, false)
	})
}
