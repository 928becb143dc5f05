package instances

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

var packaged = files{
	"main.tf": `
module "app" {
  source   = "./app"
  for_each = { a = 1, b = 1 }
  name     = each.key
  size     = each.value
}`,
	"app/main.tf": `
variable "name" {}
variable "size" {}
locals { zip = "build/${var.name}.zip" }
resource "t" "code" { package = local.zip }
resource "t" "pool" { count = var.size }`,
	"build/a.zip": "first", "build/b.zip": "second",
}

func packagedState(t *testing.T) *state.State {
	st, err := state.Parse([]byte(`{"version":4,"lineage":"l","resources":[
		{"module":"module.app[\"a\"]","mode":"managed","type":"t","name":"code","instances":[{"attributes":{"size":1,"package":"build/a.zip"}}]},
		{"module":"module.app[\"b\"]","mode":"managed","type":"t","name":"code","instances":[{"attributes":{"size":1,"package":"build/b.zip"}}]}]}`))
	require.NoError(t, err)
	return st
}

func addressesOf(edits []Edit) string {
	var found []target.Address
	for _, edit := range edits {
		found = append(found, edit.Address)
	}
	return target.NewSet(found...).String()
}

func TestAnUnchangedModuleInstanceIsNotLookedInto(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"b = 1", "b = 2", `module.app["b"].t.pool[1]`},
		{"b = 1", "b = 0", `module.app["b"].t.pool[0]`},
		{", b = 1", "", `module.app["b"].t.code, module.app["b"].t.pool[0]`},
		{"second", "rebuilt", `module.app["b"].t.code`},
	} {
		m := packaged.edited(c.old, c.replacement).since(t, packaged).With(packagedState(t))
		assert.Equal(t, c.want, addressesOf(m.Edits().Edited), c.replacement)
		for p := range m.uses {
			assert.NotContains(t, p.address().String(), `"a"`, c.replacement)
		}
	}
	m := packaged.edited(".zip", ".jar").since(t, packaged).With(packagedState(t))
	assert.Equal(t, `module.app["a"].t.code, module.app["b"].t.code`, addressesOf(m.Edits().Edited))
}

func TestARefutationInAnUnchangedModuleInstanceIsFound(t *testing.T) {
	const drifted = `module.app["b"].t.code`
	st, unedited := packagedState(t), packaged.since(t, packaged)
	verdicts := unedited.With(st).Prove(Showing{Drifted: setOf(drifted), SeeksDrift: true})
	again := unedited.Given(Evidence{Earlier: unedited.evidence.Earlier, Proofs: func(key Key) Verdict { return verdicts[key] }})
	assert.Equal(t, drifted, addressesOf(again.With(st).Edits().Differing))
}
