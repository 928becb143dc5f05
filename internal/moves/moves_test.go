package moves_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func stateOf(t *testing.T, addresses ...string) *state.State {
	type object = map[string]any
	var resources []object
	for _, text := range addresses {
		address, instance := target.MustParse(text), object{}
		if index, isCounted := address.Last().Key.AsInt(); isCounted {
			instance["index_key"] = index
		}
		resources = append(resources, object{
			"module": address.Parent().String(), "mode": "managed", "type": "t", "name": address.Last().Name, "instances": []object{instance},
		})
	}
	text, err := json.Marshal(object{"version": 4, "resources": resources})
	require.NoError(t, err)
	s, err := state.Parse(text)
	require.NoError(t, err)
	return s
}

func moved(from, to string) string {
	return fmt.Sprintf("moved {\n from = %s\n to = %s\n}\n", from, to)
}

func TestRoutes(t *testing.T) {
	const call = "module \"m\" {\n source = \"./m\"\n count = 2\n}\n"
	for name, c := range map[string]struct {
		config  string
		objects []string
		want    string
	}{
		"a rename keeps the key": {moved("t.a", "t.b"), []string{"t.a[1]"}, "[[t.a[1] t.b[1]]]"},
		"one instance":           {moved("t.a[0]", `t.b["x"]`), []string{"t.a[1]"}, "[]"},
		"a chain, in any order":  {moved("t.b", "t.c") + moved("t.a", "t.b"), []string{"t.a"}, "[[t.a t.b t.c]]"},
		"the place is taken":     {moved("t.a", "t.b"), []string{"t.a", "t.b"}, "[]"},
		"count is added":         {`resource "t" "a" { count = 2 }`, []string{"t.a"}, "[[t.a t.a[0]]]"},
		"count is removed":       {`resource "t" "a" {}`, []string{"t.a[0]"}, "[[t.a[0] t.a]]"},
		"a module, and within it": {
			call + moved("module.old", "module.m"), []string{"module.old[1].t.a"}, "[[module.old[1].t.a module.m[1].t.a module.m[1].t.b]]",
		},
		"a module gains count": {call, []string{"module.m.t.c"}, "[[module.m.t.c module.m[0].t.c]]"},
	} {
		files := fstest.MapFS{"main.tf": {Data: []byte(c.config)}, "m/main.tf": {Data: []byte(moved("t.a", "t.b"))}}
		tree, err := config.Load(files, ".", config.Options{OpenTofu: true})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, fmt.Sprint(moves.Routes(tree.Graph, stateOf(t, c.objects...))), name)
	}
}
