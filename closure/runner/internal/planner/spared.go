package planner

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"unicode"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// A state records dependencies without keys, so a destroy spares the dependents that read other instances. After an edit to
//
//	database = aws_db_instance.db["new"].address    # it was db["old"]
//
// that has not been applied, the real object still uses db["old"]. Its state then has a word that db["old"] has and no
// other db. That may be chance, so the engine plans it. If the plan takes such a word away, the destroy has to wait.

// checkSpared refuses a destroy of something that an object which it spares still uses.
func (p Planner) checkSpared(ctx context.Context, in workspace.Inputs, kept step) error {
	if !p.Request.Destroy || p.Request.Unsafe {
		return nil
	}
	spared := freshness.Of(closure.NewSpec(kept.scope, kept.final.plan, nil)).Spared
	if spared.Len() == 0 {
		return nil
	}
	marks := marksOf(in.State, kept.scope.Write(), textsOf)
	users := holdersOf(marks, in.State, spared)
	if len(users) == 0 {
		return nil
	}
	p.Progress.Planning("Checking the dependents that the destroy spares")
	if made, err := p.planTargets(ctx, in, sliceOf(kept.scope).Values, users); err == nil {
		users = losersOf(marks, made.plan, target.NewSet(users...))
	} else { // a destroy goes ahead where a plan fails, so only what cannot be chance stops it
		users = holdersOf(marksOf(in.State, kept.scope.Write(), idOf), in.State, spared)
	}
	var refusals diag.List
	for _, user := range users {
		refusals = append(refusals, diag.Errorf(diag.Unproven, "%s still has a value of what is destroyed, since an edit to it has not been applied", user).
			About(user).WithFix("apply that first: %s", remedy.Apply(user)).WithFix("destroy it too: add %s", remedy.Target(user)))
	}
	return cmp.Or(ctx.Err(), refusals.Err())
}

func holdersOf(marks words, st *state.State, among target.Set) (holders []target.Address) {
	for object := range st.Slice(among).Objects(target.Address{}) {
		if address := object.ID().Address; among.Contains(address) && marks.meets(wordsIn(textsOf(object))) {
			holders = append(holders, address)
		}
	}
	return holders
}

// losersOf returns the objects from which a plan takes a mark away.
func losersOf(marks words, made *plan.Plan, among target.Set) (losers []target.Address) {
	for change := range made.Mutations() {
		lost := wordsIn(textsIn(change.Before())).without(wordsIn(textsIn(change.After())))
		if among.Contains(change.Address()) && marks.meets(lost) {
			losers = append(losers, change.Address())
		}
	}
	return losers
}

// words is a set of runs of letters and digits.
type words map[string]bool

func wordsIn(texts []string) words {
	const shortest = 3 // shorter ones are everywhere, and so are the middle parts of a UUID
	found := words{}
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if isPartOfUUID := len(word) == 4 && strings.Trim(word, "0123456789abcdef") == ""; len(word) >= shortest && !isPartOfUUID {
				found[word] = true
			}
		}
	}
	return found
}

func (w words) meets(other words) bool {
	for word := range other {
		if w[word] {
			return true
		}
	}
	return false
}

func (w words) without(other words) words {
	rest := maps.Clone(w)
	maps.DeleteFunc(rest, func(word string, _ bool) bool { return other[word] })
	return rest
}

// marksOf returns the words that tell the destroyed instances of each resource from those that survive.
func marksOf(st *state.State, destroyed target.Set, read func(state.Object) []string) words {
	marks, seen := words{}, map[target.Address]bool{}
	for resource := range st.Slice(destroyed).Resources(target.Address{}) {
		if seen[resource.Unkeyed()] {
			continue
		}
		seen[resource.Unkeyed()] = true
		var going, staying []string
		for object := range st.Objects(resource.Unkeyed()) {
			if destroyed.Contains(object.ID().Address) {
				going = append(going, read(object)...)
			} else {
				staying = append(staying, read(object)...)
			}
		}
		maps.Copy(marks, wordsIn(going).without(wordsIn(staying)))
	}
	return marks
}

func idOf(object state.Object) []string {
	id, _ := object.Attribute("id") // without one there is no word
	return []string{id}
}

func textsIn(value plan.Value) []string {
	marked, _ := value.Cty() // one that is absent is null
	unmarked, _ := marked.UnmarkDeep()
	return values.Texts(unmarked)
}

// textsOf returns the strings and numbers among an object's attributes.
func textsOf(object state.Object) []string {
	return jsonscan.Field(object.JSON(), "attributes").Texts()
}
