package instances

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// Earlier is a revision of the configuration, with only what git has of it. All else is unknown there,
// so that whatever reads it has other inputs than now, and needs a proof.
type Earlier struct {
	*Values
	newer    *Values
	changed  map[target.Block]bool // by their text
	origins  *origins
	scopes   eval.Memo[*eval.Scope, *eval.Scope] // for each module instance now, the earlier one or nil
	isCommit bool                                // see [Values.SinceRevision]
}

// Since returns the tree that v has been compared with. Its variables are v's, and so are the modules that init has installed, unless their calls differ.
func (v *Values) Since(difference compare.Difference) *Earlier {
	return v.newEarlier(difference, false)
}

// SinceRevision is [Values.Since] for a commit, which has no installed module, and no variable but those of its own files.
func (v *Values) SinceRevision(difference compare.Difference) *Earlier {
	return v.newEarlier(difference, true)
}

func (v *Values) newEarlier(difference compare.Difference, isCommit bool) *Earlier {
	e := &Earlier{newer: v, changed: members(difference.Changed), isCommit: isCommit}
	source := values.Of(difference.Earlier, v.given)
	for name, assignment := range v.source.Inputs.Variables {
		if isCommit && (assignment.Expr == nil || !difference.Earlier.Source.Exists(assignment.File)) {
			source.Forget(name)
		}
	}
	source.Hide(e.isHidden)
	source.Inputs.FS = withInstalled{source.Inputs.FS, difference.Earlier, v.tree}
	e.Values = newValues(difference.Earlier, v.given, source)
	if len(e.digests.locked) == 0 {
		e.digests.locked = maps.Clone(v.digests.locked)
		if isCommit {
			e.digests.lockDoubt = "a lock file that git does not have"
		}
	}
	for _, provider := range difference.Upgraded {
		e.digests.locked[provider] += "before an upgrade"
	}
	e.origins = &origins{Values: v, older: e.root, changed: members(slices.Concat(difference.Changed, difference.Computed))}
	e.inOrder()
	return e
}

// isHidden reports whether the earlier source of a module is not known.
func (e *Earlier) isHidden(call *config.Call) bool {
	return !call.Local && (e.isCommit || e.changed[call.Address.Block()])
}

// withInstalled gives an earlier tree the files of the modules that init has installed in the newer one.
type withInstalled struct {
	fs.FS
	earlier, newer *config.Tree
}

func (w withInstalled) Open(name string) (fs.File, error) {
	dataDir := cmp.Or(w.newer.Options.DataDir, ".terraform")
	if below, isInstalled := strings.CutPrefix(name, w.earlier.Source.Resolve(dataDir)+"/"); isInstalled {
		return w.newer.Source.FS.Open(path.Join(w.newer.Source.Resolve(dataDir), below))
	}
	return w.FS.Open(name)
}

// standing is what a revision says of a subject.
type standing struct {
	isVouched, isEdited bool
	detail              string
}

func (e *Earlier) hides(block target.Block) bool {
	for call := e.newer.tree.Calls[block.Module()]; call.Parent != nil; call = call.Parent {
		if e.isHidden(call) {
			return true
		}
	}
	return false
}

func (e *Earlier) hasText(block target.Block, hasInstances bool, now inputs) bool {
	return e.tree.Declared(block) != nil && !e.hides(block) && now.gaps == 0 && e.inputsOfText(block, hasInstances).sum == now.sum
}

// scopeFor returns the earlier module instance with the same address, or nil.
func (e *Earlier) scopeFor(now *eval.Scope) *eval.Scope {
	return e.scopes.Get(now, func() *eval.Scope {
		if found := scopesOf(e.root, now.Address()); len(found) == 1 && found[0].Address() == now.Address() {
			return found[0]
		}
		return nil
	})
}

// siteFor returns the earlier site with the same address.
func (e *Earlier) siteFor(at site) (site, bool) {
	scope := e.scopeFor(at.scope)
	was := site{block: at.block, scope: scope, key: at.key}
	if scope == nil || e.tree.Declared(at.block) == nil {
		return was, false
	}
	return was, isNamedValue(at.block) || !was.knowsKeys() || !was.inScope().Lacks(at.key)
}

func (e *Earlier) judge(at site, now inputs) standing {
	if e.hides(at.block) {
		return standing{detail: "it is in an installed module, which git does not have"}
	}
	was, existed := e.siteFor(at)
	if !existed {
		return standing{isEdited: true, detail: "it is new" + e.origins.of(at.block, at.address())}
	}
	before := e.inputsAt(was)
	opensOthers := at.block.Kind() == target.Data && e.opensOthers(was, at)
	switch {
	case before.sum == now.sum && !opensOthers && before.doubt == "":
		return standing{isVouched: true}
	case isEvaluated(at.block):
		return standing{isEdited: before.sum != now.sum && before.doubt == ""}
	case was.isOpen() && !at.isOpen():
		return standing{detail: "its keys depend on " + before.doubt}
	}
	return e.compareArguments(was, at)
}

func (e *Earlier) opensOthers(was, at site) bool {
	before, _ := e.filesOpenedBy(was)
	now, _ := e.newer.filesOpenedBy(at)
	return before != now
}

// compareArguments names the first argument that differs or, failing that, one that is in doubt.
func (e *Earlier) compareArguments(was, at site) standing {
	older, newer := e.evaluate(was).Arguments, e.newer.evaluate(at)
	edited := func(detail string) standing { return standing{isEdited: true, detail: detail} }
	var doubt string
	for i, argument := range newer.Arguments {
		name := fmt.Sprintf("%s (%s)", argument.Name, where(argument.At))
		if i >= len(older) || older[i].Name != argument.Name {
			return edited("it has other arguments, from " + name + " on")
		}
		switch before, after := digestOfArgument(was, older[i]), digestOfArgument(at, argument); {
		case before.Doubt != "" && (after.Doubt == "" || before.Sum == after.Sum):
			doubt = cmp.Or(doubt, name+" depends on "+withoutSecrets(before))
		case before.Sum == after.Sum && before.Files == after.Files:
		case before.Secret || after.Secret:
			return edited(name + " differs, and is made from a sensitive value")
		case before.Sum == after.Sum:
			return edited(name + " names " + cmp.Or(after.File, before.File) + ", where a file differs")
		case len(newer.Files) > 0:
			return edited(name + " differs, and the block reads " + strings.Join(newer.Files, ", ") + e.origins.of(at.block, at.address()))
		default:
			return edited(name + " differs" + e.origins.of(at.block, at.address()))
		}
	}
	before, after := e.servicesOf(at.block), e.newer.servicesOf(at.block)
	switch {
	case len(older) > len(newer.Arguments):
		return edited("it has lost " + older[len(newer.Arguments)].Name)
	case before.doubt != "":
		doubt = cmp.Or(doubt, "its provider depends on "+before.doubt)
	case before.sum != after.sum:
		return edited("its provider, or an action of it, differs")
	}
	return standing{detail: doubt}
}

func withoutSecrets(d eval.Digest) string {
	if d.Secret {
		return "a sensitive value"
	}
	return d.Doubt
}

// gone returns the earlier instances of a block that are neither among the sites, nor in an unchanged module instance.
func (e *Earlier) gone(block target.Block, sites []site, unchanged scopeSet) (gone []Edit) {
	if e.tree.Declared(block) == nil {
		return nil
	}
	kept := make(map[site]bool, len(sites))
	for _, at := range sites {
		was, _ := e.siteFor(at)
		kept[was] = true
	}
	for _, was := range unchanged.sitesOutside(e.root, block) {
		if !kept[was] && !was.isOpen() {
			gone = append(gone, Edit{was.address(), "it is gone" + e.origins.of(block, was.address())})
		}
	}
	return gone
}

// Gains returns what differs between two revisions: what has been edited, and that with all that reads it.
func (v *Values) Gains(difference compare.Difference) (edited, reached func(Subject) bool) {
	e, all := v.Since(difference), newReach()
	outputs := map[target.Block]bool{}
	var own []target.Address
	for _, block := range difference.Removed {
		if outputs[block] = true; isStored(block) {
			own = append(own, addressOf(block))
		}
	}
	for _, block := range v.inOrder() {
		if !isStored(block) && !isRootOutput(block) {
			continue
		}
		sites := v.subjectsOf(block)
		for _, at := range sites {
			in := v.inputsAt(at)
			was, existed := e.siteFor(at)
			isEdited := !existed || e.inputsAt(was).sum != in.sum
			switch {
			case !isStored(block):
				outputs[block] = isEdited
			case isEdited:
				own = append(own, at.address())
				all.add(at.address())
			case all.isReadBy(in.reads):
				all.add(at.address())
			}
		}
		if isStored(block) {
			for _, gone := range e.gone(block, sites, nil) {
				own = append(own, gone.Address)
				all.add(gone.Address)
			}
		}
		all.settle(block)
	}
	set := target.NewSet(own...)
	edited = func(s Subject) bool {
		return isRootOutput(s.Block) && outputs[s.Block] || isStored(s.Block) && set.Overlaps(s.At)
	}
	return edited, func(s Subject) bool { return edited(s) || isStored(s.Block) && all.overlaps(s.At) }
}
