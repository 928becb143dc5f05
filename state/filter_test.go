package state_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func TestFilterAndDetachWorkByInstance(t *testing.T) {
	whole, err := state.Parse([]byte(`{"version": 4, "resources": [
	  {"mode": "managed", "type": "t", "name": "gone", "instances": [{}]},
	  {"mode": "managed", "type": "t", "name": "keyed", "instances": [
	    {"index_key": "a", "provider": "provider[\"example.com/acme/t\"].by[\"a\"]", "dependencies": ["t.gone"]},
	    {"index_key": "b", "provider": "provider[\"example.com/acme/t\"].by[\"b\"]", "dependencies": ["t.gone"]},
	    {"index_key": "c", "provider": "provider[\"example.com/acme/t\"].by[\"c\"]"}]}]}`))
	require.NoError(t, err)
	a, b := target.MustParse(`t.keyed["a"]`), target.MustParse(`t.keyed["b"]`)

	var text bytes.Buffer
	_, err = whole.Filter(target.NewSet(a, b).Contains).Detach(a.Contains).WriteTo(&text)
	require.NoError(t, err)
	cut, err := state.Parse(text.Bytes())
	require.NoError(t, err)

	objects := slices.Collect(cut.Objects(target.Address{}))
	assert.Equal(t, []target.Address{a, b}, cut.Inventory())
	assert.Empty(t, objects[0].Dependencies())
	assert.Len(t, objects[1].Dependencies(), 1)
	assert.Equal(t, state.Provider{Source: "example.com/acme/t", Alias: "by"}, objects[0].Provider())
	assert.Len(t, whole.Inventory(), 4)
}
