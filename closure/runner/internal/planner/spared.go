package planner

import (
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
	marks := marksOf(in.State, kept.scope.Write())
	var suspects []target.Address
	for object := range in.State.Slice(spared).Objects(target.Address{}) {
		if address := object.ID().Address; spared.Contains(address) && marks.meets(wordsIn(textsOf(object))) {
			suspects = append(suspects, address)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	p.Progress.Planning("Checking the dependents that the destroy spares")
	p.Request = Request{NoRefresh: true, Options: closure.Options{AllowMissing: true}}
	scope, err := closure.Compute(ctx, closure.Request{
		Config: in.Tree.Graph, State: in.State, Values: valuesOf(sliceOf(kept.scope).Values), Targets: target.NewSet(suspects...), Options: p.Request.Options,
	})
	if err != nil {
		return err
	}
	made, _, err := p.planOnce(ctx, in, scope)
	if err != nil {
		return err
	}
	return refuseUsers(made, scope.Write(), marks)
}

func refuseUsers(made *plan.Plan, suspects target.Set, marks words) error {
	var refusals diag.List
	for change := range made.Mutations() {
		if address := change.Address(); suspects.Contains(address) && takesAway(change, marks) {
			refusals = append(refusals, diag.Errorf(diag.Unproven, "%s still has a value of what is destroyed, since an edit to it has not been applied", address).
				About(address).WithFix("apply that first: %s", remedy.Apply(address)).WithFix("destroy it too: add %s", remedy.Target(address)))
		}
	}
	return refusals.Err()
}

func takesAway(change plan.Change, marks words) bool {
	return marks.meets(wordsIn(textsIn(change.Before())).without(wordsIn(textsIn(change.After()))))
}

// words is a set of runs of letters and digits.
type words map[string]bool

func wordsIn(texts []string) words {
	const shortest = 3 // shorter ones are everywhere
	found := words{}
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if len(word) >= shortest {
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
func marksOf(st *state.State, destroyed target.Set) words {
	marks, seen := words{}, map[target.Address]bool{}
	for resource := range st.Slice(destroyed).Resources(target.Address{}) {
		if seen[resource.Unkeyed()] {
			continue
		}
		seen[resource.Unkeyed()] = true
		var going, staying []string
		for object := range st.Objects(resource.Unkeyed()) {
			if destroyed.Contains(object.ID().Address) {
				going = append(going, textsOf(object)...)
			} else {
				staying = append(staying, textsOf(object)...)
			}
		}
		maps.Copy(marks, wordsIn(going).without(wordsIn(staying)))
	}
	return marks
}

func textsIn(value plan.Value) []string {
	marked, _ := value.Cty() // one that is absent is null
	unmarked, _ := marked.UnmarkDeep()
	return values.Texts(unmarked)
}

// textsOf returns the strings and numbers among an object's attributes.
func textsOf(object state.Object) []string {
	in := jsonscan.New(object.JSON())
	for key := range in.Object() {
		if string(key) == "attributes" {
			return in.Texts()
		}
	}
	return nil
}
