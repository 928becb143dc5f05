package closure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
)

// checkByInstance is check with the configuration's values. It shows the scope a plan only if there are changes.
func (w widening) checkByInstance(t *testing.T) {
	cfg := w.load(t)
	w.request.Config, w.request.State, w.request.Values = cfg.Graph(), w.state(t), cfg.Values(tfconfig.Inputs{})
	scope, err := closure.Compute(t.Context(), w.request)
	if err == nil && w.changes != nil {
		scope, _, err = scope.Widen(t.Context(), w.plan(t))
	}
	if w.code != "" {
		assert.ErrorIs(t, err, w.code)
		return
	}
	require.NoError(t, err)
	assert.Equal(t, w.write, scope.Write().String())
}

func excluding(options closure.Options, texts ...string) closure.Request {
	return closure.Request{Excludes: selectors(texts...), Options: options}
}

const (
	pairs = `resource "t" "db" { count = 2 }
resource "t" "app" {
  count = 2
  db    = t.db[count.index].id
}
`
	renamed = "moved {\n from = t.old\n to = t.db\n}\n"
)

func TestAnExclusionLeavesOutWhatNeedsIt(t *testing.T) {
	user := func(setting string) string {
		return pairs + "resource \"t\" \"user\" {\n count = 2\n db = t.db[count.index].id\n lifecycle { " + setting + " }\n}"
	}
	watcher, holder := user("replace_triggered_by = [t.db[count.index]]"), user("create_before_destroy = true")
	objects := []string{"t.db[0] !", "t.db[1] !", "t.user[0] t.db !", "t.user[1] t.db !"}
	updates, replacements := []string{"t.db[0] update", "t.db[1] update"}, []string{"t.db[0] create delete", "t.db[1] create delete"}
	const second = "t.app[1], t.db[1], t.user[1]"
	for name, c := range map[string]widening{
		"its own trigger":         {watcher, objects, excluding(plain, "t.user[0]"), updates, second, ""},
		"what it holds on to":     {holder, objects, excluding(plain, "t.user[0]"), replacements, second, ""},
		"without an object":       {holder, objects[:2], excluding(plain, "t.user"), replacements, "t.app, t.db", ""},
		"what its record names":   {`resource "t" "user" {}`, []string{"t.db !", "t.user t.db !"}, excluding(plain, "t.user"), []string{"t.db delete"}, "", ""},
		"no widening":             {watcher, objects, excluding(noWiden, "t.user[0]"), updates, "", diag.WideningRefused},
		"all users of what moves": {pairs + renamed, []string{"t.old[0]", "t.app[2]"}, excluding(plain, "t.db[0]"), nil, "", ""},
	} {
		t.Run(name, c.checkByInstance)
	}
}

func TestADestroyFollowsEachObjectThatMoves(t *testing.T) {
	destroy := closure.Options{Destroy: true}
	objects := []string{"t.old[0]", "t.old[1]", "t.app[0] t.old", "t.app[1] t.old"}
	const provider = "provider \"t\" { host = t.db[0].id }\nprovider \"u\" {}\n"
	const uncounted = `resource "t" "db" {}`
	for name, c := range map[string]widening{
		"by its new name":     {pairs + renamed, objects, targeting(destroy, "t.db[1]"), nil, "t.app[1], t.db[1], t.old[1]", ""},
		"by its old name":     {pairs + renamed, objects, targeting(destroy, "t.old[1]"), nil, "t.app[1], t.db[1], t.old[1]", ""},
		"a dependency stays":  {pairs + renamed, objects, targeting(destroy, "t.app[0]"), nil, "t.app[0]", ""},
		"excluded":            {pairs + renamed, objects[:2], excluding(destroy, "t.db[1]"), nil, "t.db[0], t.old[0]", ""},
		"behind an exclusion": {pairs + renamed, objects, excluding(destroy, "t.app[1]"), nil, "t.app[0]", ""},
		"count is added":      {pairs, []string{"t.db"}, excluding(destroy, "t.db[0]"), nil, "", ""},
		"the place is taken":  {pairs + renamed, []string{"t.old[0]", "t.db[0]"}, targeting(destroy, "t.old"), nil, "t.old", ""},
		"no name is its own":  {uncounted, []string{"t.db[0]", "t.db[1]"}, targeting(destroy, "t.db[0]"), nil, "", diag.Unproven},
		"a provider needs it": {
			"resource \"t\" \"db\" {\n count = 2\n provider = u\n}\nresource \"t\" \"app\" {}\n" + provider + renamed,
			[]string{"t.old[0]", "t.app"}, targeting(destroy, "t.app"), nil, "", diag.Unproven,
		},
		"a key that is only configured": {pairs, []string{"t.db[0]"}, excluding(destroy, "t.db[1]"), nil, "t.db[0]", ""},
		"a key that is nowhere":         {pairs, []string{"t.db[0]"}, excluding(destroy, "t.db[2]"), nil, "", diag.TargetNotFound},
	} {
		t.Run(name, c.checkByInstance)
	}
}
