package stack

import (
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// owners finds the roots that a state or a directory may belong to.
type owners struct {
	// exact holds the claims without a wildcard by their place, so that most look-ups search nothing.
	exact map[string][]claim
	all   []claim
	// named remembers the claims that a string may name, since every unit of a stack is handed much the same strings.
	named eval.Memo[string, []claim]
}

// claim says that a root has its state, or its directory, at some place.
type claim struct {
	stateid.ID
	root *root
}

// directoryType is the type of the claim to a root's own directory.
const directoryType = "(directory)"

func newOwners(roots []*root) owners {
	o := owners{exact: map[string][]claim{}}
	for _, r := range roots {
		for _, id := range append(slices.Clip(r.states), stateid.ID{Type: directoryType, Place: r.dir}) {
			o.all = append(o.all, claim{id, r})
			if pattern.IsLiteral(id.Place) {
				o.exact[id.Place] = append(o.exact[id.Place], claim{id, r})
			}
		}
	}
	return o
}

// of returns the roots that a read may mean, and whether that is one for certain.
func (o *owners) of(read stateRead) (roots []*root, isCertain bool) {
	wanted := slices.Clone(read.states)
	for _, dir := range read.dirs {
		wanted = append(wanted, stateid.ID{Type: directoryType, Place: dir})
	}
	isCertain = len(read.handed) == 0
	for _, id := range wanted {
		claims, isSure := o.claimsOn(id)
		isCertain = isCertain && (isSure || len(claims) == 0)
		for _, c := range claims {
			roots = append(roots, c.root)
		}
	}
	for _, text := range read.handed {
		mayName := func(c claim) bool { return c.Type != directoryType && mayLocate(c.ID, text) }
		for _, c := range o.named.Get(text, func() []claim { return keep(o.all, mayName) }) {
			if isTelling(c.ID, text, read.handed) {
				roots = append(roots, c.root)
			}
		}
	}
	slices.SortFunc(roots, func(a, b *root) int { return strings.Compare(a.dir, b.dir) })
	roots = slices.Compact(roots)
	return roots, isCertain && len(roots) == 1
}

// isTelling reports whether a string that fits a state means it. A mere word does only beside its bucket, or as a workspace.
func isTelling(id stateid.ID, text string, others []string) bool {
	container, _, _ := strings.Cut(id.Place, "/")
	return strings.HasSuffix(text, ".tfstate") || strings.Contains(text, "/") || id.Type == "remote" || slices.Contains(others, container)
}

// mayLocate reports whether a string fits the key or the URL of a state.
func mayLocate(id stateid.ID, text string) bool {
	isStateFile := strings.HasSuffix(text, ".tfstate")
	if !isStateFile && !pattern.IsLiteral(path.Base(text)) {
		return false
	}
	if id.Type == "local" {
		end := strings.TrimLeft(strings.TrimPrefix(text, snapshot.Absolute(".")), "./")
		return isStateFile && strings.Contains(text, "/") && pattern.Overlap(pattern.Any+"/"+end, id.Place)
	}
	_, key, _ := strings.Cut(id.Place, "/")
	switch id.Type {
	case "azurerm", "oci":
		_, key, _ = strings.Cut(key, "/")
	case "gcs":
		if !isStateFile {
			key = path.Dir(key)
		}
	case "consul", "http":
		key = id.Place
	}
	if !isStateFile && !pattern.IsLiteral(path.Base(key)) { // it would fit every string
		return false
	}
	if _, address, isURL := strings.Cut(text, "://"); isURL {
		return strings.HasSuffix(address, "/"+id.Place) || pattern.Overlap(address, id.Place)
	}
	return pattern.Overlap(text, key)
}

// isVague reports whether more is unknown of a state's place than its workspace.
func isVague(id stateid.ID) bool { return strings.Contains(id.Place, pattern.Any) }

// claimsOn prefers a root that is known to have the state to those that merely might, since two roots share no state.
func (o *owners) claimsOn(wanted stateid.ID) (claims []claim, isSure bool) {
	onSameServer := func(c claim) bool { return pattern.Overlap(c.Server, wanted.Server) }
	exact := keep(o.exact[wanted.Place], func(c claim) bool { return c.Type == wanted.Type && onSameServer(c) })
	if len(exact) > 0 {
		return exact, true
	}
	if wanted.Type == directoryType && pattern.IsLiteral(wanted.Place) { // it may be among the units of a stack that is not at hand
		return keep(o.all, func(c claim) bool {
			return c.Type == directoryType && c.root.isOpaque() && snapshot.IsWithin(c.Place, wanted.Place)
		}), false
	}
	possible := keep(o.all, func(c claim) bool { return mayBeSame(c.ID, wanted) })
	known := keep(possible, func(c claim) bool { return !isVague(c.ID) && onSameServer(c) && pattern.Overlap(c.Place, wanted.Place) })
	if len(known) > 0 && !isVague(wanted) {
		return known, true
	}
	return possible, false
}

// mayBeSame ignores the server, which has many names, and may come from the environment.
func mayBeSame(claimed, wanted stateid.ID) bool {
	if (claimed.Type == directoryType) != (wanted.Type == directoryType) || !pattern.Overlap(claimed.Type, wanted.Type) {
		return false
	}
	// Where the repository is checked out is not known, so an absolute path may lead into it.
	isAbsolute := path.IsAbs(claimed.Place) != path.IsAbs(wanted.Place) && claimed.Type == wanted.Type
	if isAbsolute && path.IsAbs(wanted.Place) {
		claimed.Place = pattern.Any + "/" + claimed.Place
	} else if isAbsolute {
		wanted.Place = pattern.Any + "/" + wanted.Place
	}
	return pattern.Overlap(claimed.Place, wanted.Place)
}

func keep[T any](items []T, accepts func(T) bool) (kept []T) {
	for _, item := range items {
		if accepts(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// distinct returns the strings of all the lists in order, each once.
func distinct(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
