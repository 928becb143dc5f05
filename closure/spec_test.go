package closure_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/testing/statetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func specFor(t *testing.T, s *state.State, options closure.Options, salt string) *closure.Spec {
	scope, err := closure.Compute(t.Context(), closure.Request{State: s, Targets: target.NewSet(target.MustParse("t.a")), Options: options})
	require.NoError(t, err)
	p, err := plan.Parse([]byte(`{"format_version":"1.2","planned_values":{},"resource_changes":[]}`))
	require.NoError(t, err)
	return closure.NewSpec(scope, p, []byte(salt))
}

func TestSpecIsFreshUntilWhatItReadChanges(t *testing.T) {
	const one, two, reader = `{"attributes":{"id":1}}`, `{"attributes":{"id":2}}`, `{"attributes":{"id":1},"dependencies":["t.read"]}`
	planned := statetest.With(t, map[string]string{"a": reader, "read": one, "other": one})
	spec := specFor(t, planned, closure.Options{}, "salt")
	for name, test := range map[string]struct {
		latest map[string]string
		stale  string
	}{
		"elsewhere":    {map[string]string{"a": reader, "read": one, "other": two, "new": one}, ""},
		"layout":       {map[string]string{"a": one, "read": `{ "attributes": { "id": 1 } }`}, ""},
		"read changed": {map[string]string{"a": reader, "read": two}, "t.read"},
		"read removed": {map[string]string{"a": reader}, "t.read"},
		"tainted":      {map[string]string{"a": `{"status":"tainted","attributes":{"id":1}}`, "read": one}, "t.a"},
		"new key":      {map[string]string{"a": reader + `,{"index_key":"k"}`, "read": one}, `t.a["k"]`},
		"deposed":      {map[string]string{"a": reader + `,{"deposed":"00000001"}`, "read": one}, "00000001"},
	} {
		if err := spec.CheckFresh(statetest.With(t, test.latest), []byte("salt")); test.stale == "" {
			assert.NoError(t, err, name)
		} else if assert.ErrorIs(t, err, diag.StaleSpec, name) {
			assert.ErrorContains(t, err, test.stale, name)
		}
	}
	assert.ErrorIs(t, spec.CheckFresh(nil, []byte("salt")), diag.StaleSpec)
	assert.NotEqual(t, freshness.Of(spec).Fingerprints.Objects, freshness.Of(specFor(t, planned, closure.Options{}, "pepper")).Fingerprints.Objects)

	destroy := specFor(t, statetest.With(t, map[string]string{"a": one}), closure.Options{Destroy: true}, "")
	assert.NoError(t, destroy.CheckFresh(statetest.With(t, map[string]string{"a": one, "other": one}), nil))
	assert.ErrorContains(t, destroy.CheckFresh(statetest.With(t, map[string]string{"a": one, "user": `{"dependencies":["t.a"]}`}), nil), "t.user")
}

func TestReadSpec(t *testing.T) {
	data, err := os.ReadFile("runner/testdata/spec.json")
	require.NoError(t, err)
	sample := string(data)
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		spec, err := closure.ReadSpec(strings.NewReader(text))
		require.NoError(t, err)
		var written strings.Builder
		_, err = spec.WriteTo(&written)
		require.NoError(t, err)
		assert.Equal(t, sample, written.String())
	}
	for _, text := range []string{
		"", "null", "PK\x03\x04", `{"format_version":"1.2","resource_changes":[]}`, sample[:len(sample)/2],
		strings.Replace(sample, `"1.0"`, `"2.0"`, 1), strings.Replace(sample, "terraform_data.a", "[", 1),
	} {
		_, err := closure.ReadSpec(strings.NewReader(text))
		assert.ErrorIs(t, err, diag.InvalidSpec)
	}
}
