package closure_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// widening is a request, and a plan of its slice.
type widening struct {
	config  string
	objects []string // an address, its dependencies, and "!" for the create_before_destroy record
	request closure.Request
	changes []string // an address and its actions

	write string
	code  diag.Code // or else the refusal
}

func (w widening) state(t *testing.T) *state.State {
	type object = map[string]any
	var resources []object
	for _, line := range w.objects {
		line, recorded := strings.CutSuffix(line, " !")
		words := strings.Fields(line)
		address := target.MustParse(words[0])
		instance := object{"dependencies": words[1:], "create_before_destroy": recorded}
		if index, ok := address.Last().Key.AsInt(); ok {
			instance["index_key"] = index
		}
		if last := len(resources) - 1; last >= 0 && resources[last]["module"] == address.Parent().String() && resources[last]["name"] == address.Last().Name {
			resources[last]["instances"] = append(resources[last]["instances"].([]object), instance)
			continue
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

func (w widening) plan(t *testing.T) *plan.Plan {
	type object = map[string]any
	changes := []object{}
	for _, line := range w.changes {
		words := strings.Fields(line)
		changes = append(changes, object{"address": words[0], "mode": "managed", "change": object{
			"actions": words[1:], "before": object{"same": 1, "size": 1}, "after": object{"same": 1, "size": 2}, "after_unknown": object{"later": true},
		}})
	}
	text, err := json.Marshal(object{"format_version": "1.2", "planned_values": object{}, "resource_changes": changes})
	require.NoError(t, err)
	p, err := plan.Parse(text)
	require.NoError(t, err)
	return p
}

func (w widening) load(t *testing.T) *tfconfig.Config {
	cfg, err := tfconfig.Load(fstest.MapFS{"main.tf": {Data: []byte(w.config)}, "m/main.tf": {Data: []byte(triggered)}}, ".", nil)
	require.NoError(t, err)
	return cfg
}

func (w widening) check(t *testing.T) {
	cfg := w.load(t)
	w.request.Config, w.request.State = cfg.Graph(), w.state(t)
	scope, err := closure.Compute(t.Context(), w.request)
	require.NoError(t, err)
	wider, _, err := scope.Widen(t.Context(), w.plan(t))
	if w.code != "" {
		assert.ErrorIs(t, err, w.code)
		return
	}
	require.NoError(t, err)
	assert.Equal(t, w.write, wider.Write().String())
}

func checkAll(t *testing.T, cases map[string]widening) {
	for name, c := range cases {
		t.Run(name, c.check)
	}
}

func targeting(options closure.Options, texts ...string) closure.Request {
	return closure.Request{Targets: selectors(texts...), Options: options}
}

var (
	plain   = closure.Options{}
	noWiden = closure.Options{NoWiden: true}
)

const triggered = `resource "t" "server" {}
resource "t" "app" { server = t.server.id }
resource "t" "boot" {
  count = 2
  lifecycle { replace_triggered_by = [t.server] }
}
`

func TestAChangingTriggerWidens(t *testing.T) {
	objects, update := []string{"t.server", "t.app", "t.boot[0]"}, []string{"t.server update"}
	checkAll(t, map[string]widening{
		"targeted":           {triggered, objects, targeting(plain, "t.server"), update, "t.boot, t.server", ""},
		"as a dependency":    {triggered, objects, targeting(plain, "t.app"), []string{"t.server delete create"}, "t.app, t.boot, t.server", ""},
		"a part of it":       {triggered, objects, targeting(plain, "t.boot[1]"), append(update, "t.boot[1] create"), "t.boot, t.server", ""},
		"not by a create":    {triggered, objects, targeting(noWiden, "t.server"), []string{"t.server create"}, "t.server", ""},
		"nothing to replace": {triggered, objects[:2], targeting(noWiden, "t.server"), update, "t.server", ""},
		"no widening":        {triggered, objects, targeting(noWiden, "t.server"), update, "", diag.WideningRefused},
		"unsafe":             {triggered, objects, targeting(closure.Options{Unsafe: true}, "t.server"), update, "t.server", ""},
		"excluded":           {triggered, objects, closure.Request{Excludes: selectors("t.boot")}, update, "", ""},
		"excluded in part":   {triggered, objects, closure.Request{Excludes: selectors("t.boot[0]")}, update, "", ""},
		"under a former name": {
			triggered + "moved {\n from = t.old\n to = t.boot\n}", []string{"t.server", "t.old[0]"},
			targeting(plain, "t.server"), update, "t.boot, t.old, t.server", "",
		},
		"in one module instance": {
			"module \"m\" {\n source = \"./m\"\n count = 2\n}", []string{"module.m[0].t.server", "module.m[0].t.boot[0]", "module.m[1].t.boot[0]"},
			targeting(plain, "module.m[0].t.server"), []string{"module.m[0].t.server update"}, "module.m[0].t.boot, module.m[0].t.server", "",
		},
	})
}

func TestATriggerOnAnAttributeFiresOnlyWithIt(t *testing.T) {
	watching := func(trigger, write string) widening {
		config := strings.Replace(triggered, "[t.server]", "["+trigger+"]", 1)
		return widening{config, []string{"t.server", "t.boot[0]"}, targeting(plain, "t.server"), []string{"t.server update"}, write, ""}
	}
	checkAll(t, map[string]widening{
		"unchanged":    watching("t.server.same", "t.server"),
		"behind a key": watching("t.server[count.index].same", "t.server"),
		"changed":      watching("t.server.size", "t.boot, t.server"),
		"unknown":      watching("t.server.later", "t.boot, t.server"),
		"one of two":   watching("t.server.same, t.server.size", "t.boot, t.server"),
	})
}

func TestCreateBeforeDestroyWidens(t *testing.T) {
	const server = "resource \"t\" \"server\" {\n group = t.group.id\n lifecycle { create_before_destroy = true }\n}\n"
	const grouped, detached = server + `resource "t" "group" {}`, `resource "t" "server" {}`
	recorded := []string{"t.group !", "t.server t.group !"}
	checkAll(t, map[string]widening{
		"a user lets go of what is replaced": {grouped, recorded, targeting(plain, "t.group"), []string{"t.group create delete"}, "t.group, t.server", ""},
		"a user lets go of what is deleted":  {detached, recorded, targeting(plain, "t.group"), []string{"t.group delete"}, "t.group, t.server", ""},
		"without the record it need not":     {detached, []string{"t.group", "t.server t.group"}, targeting(plain, "t.group"), []string{"t.group delete"}, "t.group", ""},
		"an update needs no user":            {grouped, recorded, targeting(noWiden, "t.group"), []string{"t.group update"}, "t.group", ""},
		"a new user hands the record down":   {grouped, []string{"t.group"}, targeting(plain, "t.server"), []string{"t.server create"}, "t.group, t.server", ""},
		"so does a new setting":              {grouped, []string{"t.group", "t.server t.group"}, targeting(plain, "t.server"), []string{"t.server no-op"}, "t.group, t.server", ""},
		"unless it is there":                 {grouped, recorded[:1], targeting(noWiden, "t.server"), []string{"t.server create"}, "t.server", ""},
	})
}

func TestWidenRefusesAChangeOutsideTheClosure(t *testing.T) {
	objects, destroy := []string{"t.server", "t.app t.server", "t.boot[0]"}, closure.Options{Destroy: true}
	checkAll(t, map[string]widening{
		"another resource": {triggered, objects, targeting(plain, "t.server"), []string{"t.boot[0] delete"}, "", diag.Unproven},
		"another instance": {triggered, objects, targeting(plain, "t.boot[0]"), []string{"t.boot[1] delete"}, "", diag.Unproven},
		"in a destroy":     {triggered, objects, targeting(destroy, "t.app"), []string{"t.server delete"}, "", diag.Unproven},
	})
}

func TestAMissingKeySelectsNothing(t *testing.T) {
	objects, changes := []string{"t.server"}, []string{"t.server update"}
	checkAll(t, map[string]widening{
		"refused": {triggered, objects, targeting(plain, "t.boot[7]"), changes, "", diag.TargetNotFound},
		"allowed": {triggered, objects, targeting(closure.Options{AllowMissing: true}, "t.boot[7]"), changes, "", ""},
	})
}
