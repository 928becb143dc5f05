package state_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const sample = `{"version": 4, "serial": 7, "lineage": "L", "future": {"n": 9007199254740993},
"outputs": {"x": {"value": "one", "type": "string"}, "y": {"value": "kept", "type": "string"}},
"resources": [
 {"mode": "managed", "type": "t", "name": "a", "provider": "provider[\"example.com/acme/t\"].west", "extra": 1, "instances": [
   {"index_key": 10, "attributes": {"v": "a10", "big": 1.000000000000000000001}, "novel": true},
   {"index_key": 2, "status": "tainted", "attributes": {"v": "a2"}},
   {"index_key": 2, "deposed": "00000001", "attributes": {"v": "old"}}]},
 {"mode": "data", "type": "t", "name": "d", "instances": [{"attributes": {"v": "d"}}]},
 {"module": "module.m[\"k\"]", "mode": "managed", "type": "t", "name": "b", "instances": [{"attributes": {"v": "b"}, "dependencies": ["t.a"]}]}],
"check_results": [{"object_kind": "resource", "config_addr": "module.m.t.b", "status": "pass"}]}`

var must = target.MustParse

// edited returns the sample with pairs of old and new text replaced.
func edited(t *testing.T, pairs ...string) *state.State {
	t.Helper()
	s, err := state.Parse([]byte(strings.NewReplacer(pairs...).Replace(sample)))
	require.NoError(t, err)
	return s
}

func text(t *testing.T, s *state.State) string {
	t.Helper()
	var b bytes.Buffer
	n, err := s.WriteTo(&b)
	require.NoError(t, err)
	require.EqualValues(t, b.Len(), n)
	require.True(t, json.Valid(b.Bytes()), b.String())
	return b.String()
}

func TestReadKeepsEverything(t *testing.T) {
	s := edited(t)
	assert.Equal(t, sample, text(t, s))
	assert.Equal(t, `[t.a[2] t.a[10] module.m["k"].t.b]`, fmt.Sprint(s.Inventory()))
	objects := slices.Collect(s.Objects(must("t.a[2]")))
	require.Equal(t, "[t.a[2] t.a[2] (deposed 00000001)]", fmt.Sprint(objects))
	assert.True(t, objects[0].Tainted())
	assert.Equal(t, state.Provider{Source: "example.com/acme/t", Alias: "west"}, objects[0].Provider())
	assert.Equal(t, "[module.m.t.b -> t.a (state)]", fmt.Sprint(slices.Collect(s.Graph().Edges())))
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %#v", s, objects, s, objects), "a2")

	slice := text(t, s.Slice(target.NewSet(must("t.a[2]")), "x"))
	for _, kept := range []string{"9007199254740993", "1.000000000000000000001", `"novel"`, `"extra"`, `"one"`} {
		assert.Contains(t, slice, kept)
	}
	assert.NotContains(t, slice, "module.m")
	assert.NotContains(t, slice, "kept")
}

func TestOtherDocumentsAreRefusedWithARemedy(t *testing.T) {
	for input, want := range map[string]diag.Code{
		"": diag.InvalidState, "PK\x03\x04": diag.InvalidState, "{}": diag.InvalidState, sample[:300]: diag.InvalidState,
		sample + sample: diag.InvalidState,
		`{"format_version": "1.0", "values": {}}`:                                                             diag.InvalidState,
		`{"version": 3, "modules": []}`:                                                                       diag.UnsupportedState,
		`{"version": 5}`:                                                                                      diag.UnsupportedState,
		`{"encrypted_data": "", "encryption_version": "v0"}`:                                                  diag.EncryptedState,
		strings.Replace(sample, `"index_key": 2`, `"index_key": true`, 1):                                     diag.InvalidState,
		strings.Replace(sample, `"instances"`, `"instances": [], "instances"`, 1):                             diag.InvalidState,
		strings.Replace(sample, `"name": "a"`, `"name": "a.b"`, 1):                                            diag.InvalidState,
		strings.Replace(sample, `"data", "type": "t", "name": "d"`, `"managed", "type": "t", "name": "a"`, 1): diag.InvalidState,
	} {
		_, err := state.Read(strings.NewReader(input))
		require.ErrorIs(t, err, want, input)
		assert.NotEmpty(t, diag.From(err)[0].Fixes)
	}
}

func TestLargeStatesAreReadInEitherEnginesLayout(t *testing.T) {
	dir := t.TempDir()
	_, err := estate.Write(dir, estate.Modules, 6000)
	require.NoError(t, err)
	indented, err := os.ReadFile(filepath.Join(dir, "terraform.tfstate"))
	require.NoError(t, err)
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, indented))
	for _, data := range [][]byte{indented, compact.Bytes()} {
		s, err := state.Parse(data)
		require.NoError(t, err)
		assert.Len(t, s.Inventory(), 6001)

		_, err = state.Parse(bytes.Replace(data, []byte(`"module.s290"`), []byte(`"module.s290'`), 1))
		assert.ErrorIs(t, err, diag.InvalidState, "a fault near the end")
	}
}

func TestMergeTouchesOnlyWhatItCovers(t *testing.T) {
	patch := state.Patch{
		Base:   edited(t),
		Result: edited(t, `"a2"`, `"mine"`, `"v": "b"`, `"v": "refreshed"`, `"one"`, `"two"`, `"extra": 1,`, ``),
		Covers: must("t.a").Contains,
	}
	latest := edited(t, `"v": "d"`, `"v": "theirs"`, `"serial": 7`, `"serial": 9`)
	merged, err := latest.Merge(patch)
	require.NoError(t, err)
	assert.Equal(t, "[{t.a[2] modified}]", fmt.Sprint(state.Diff(latest, merged)))
	assert.EqualValues(t, 10, merged.Serial())
	for _, kept := range []string{`"lineage": "L"`, "9007199254740993", `"novel"`, `"extra"`, `"two"`, `"kept"`, `"pass"`, `"serial": 10`} {
		assert.Contains(t, text(t, merged), kept)
	}
	again, err := merged.Merge(patch)
	require.NoError(t, err)
	assert.Same(t, merged, again, "a second merge changes nothing")
}

func TestMergeClearsAFieldThatTheEngineHasLeftOut(t *testing.T) {
	merged, err := edited(t).Merge(state.Patch{Base: edited(t), Result: edited(t, `, "novel": true`, ``)})
	require.NoError(t, err)
	assert.NotContains(t, text(t, merged), "novel")
}

func TestMergeGoesOnFromAnInterimResult(t *testing.T) {
	interim := edited(t, `"a2"`, `"half made"`, `"old"`, `"deposed for a while"`)
	patch := state.Patch{Base: edited(t), Interim: []*state.State{interim}, Result: edited(t, `"a2"`, `"made"`)}
	for _, latest := range []*state.State{edited(t), interim} { // its write may or may not have gone through
		merged, err := latest.Merge(patch)
		require.NoError(t, err)
		assert.Empty(t, state.Diff(patch.Result, merged))
	}
	_, err := edited(t, `"a2"`, `"theirs"`).Merge(patch)
	assert.ErrorIs(t, err, diag.StateConflict)
}

func TestMergeReportsConflicts(t *testing.T) {
	patch := state.Patch{Base: edited(t), Result: edited(t, `"a2"`, `"mine"`, `"a10"`, `"also mine"`)}
	latest := edited(t, `"a2"`, `"theirs"`)
	_, err := latest.Merge(patch)
	var conflict *state.ConflictError
	require.ErrorAs(t, err, &conflict)
	assert.ErrorIs(t, err, diag.StateConflict)
	assert.Equal(t, "[t.a[2]]", fmt.Sprint(conflict.Objects))

	_, err = edited(t, `"L"`, `"another"`).Merge(patch)
	assert.ErrorIs(t, err, diag.StateConflict)

	for resolution, want := range map[state.Resolution]string{state.KeepLatest: `"theirs"`, state.KeepResult: `"mine"`} {
		patch.OnConflict = resolution
		merged, err := latest.Merge(patch)
		require.NoError(t, err)
		assert.Contains(t, text(t, merged), want)
		assert.Contains(t, text(t, merged), `"also mine"`)
	}
}

func TestFingerprintIgnoresHowAnEngineWritesAnObject(t *testing.T) {
	rewritten := edited(t, `{"attributes": {"v": "b"}, "dependencies": ["t.a"]}`,
		`{"schema_version": 0, "attributes": {"v":"\u0062"}, "sensitive_attributes": [], "identity_schema_version": 0}`)
	assert.Equal(t, `[{module.m["k"].t.b rewritten}]`, fmt.Sprint(state.Diff(edited(t), rewritten)))
}

func TestMoveIsWhatTheEngineExpects(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		const unit = `resource "terraform_data" "r" {}`
		w := enginetest.Applied(t, engine, enginetest.Files{"unit/main.tf": unit, "main.tf": `
			resource "terraform_data" "a" { count = 2 }
			resource "terraform_data" "b" {}
			resource "terraform_data" "user" { input = terraform_data.b.id }
			module "old" { source = "./unit" }`})
		s, err := state.Parse(w.Read("terraform.tfstate"))
		require.NoError(t, err)
		for _, bad := range [][2]string{{"terraform_data.b", "terraform_data.a"}, {"terraform_data.b", "terraform_data.a[1]"}, {"terraform_data.none", "terraform_data.c"}, {"terraform_data.b", "module.x"}} {
			_, err := s.Move(must(bad[0]), must(bad[1]))
			require.ErrorIs(t, err, diag.InvalidMove, bad)
		}
		for _, move := range [][2]string{{"terraform_data.a", "terraform_data.z"}, {"terraform_data.b", `terraform_data.c["k"]`}, {"module.old", "module.new[0]"}} {
			s, err = s.Move(must(move[0]), must(move[1]))
			require.NoError(t, err)
		}
		assert.Equal(t, "[terraform_data.user -> terraform_data.c (state)]", fmt.Sprint(slices.Collect(s.Graph().Edges())))
		w.Write(enginetest.Files{"terraform.tfstate": text(t, s), "main.tf": `
			resource "terraform_data" "z" { count = 2 }
			resource "terraform_data" "c" { for_each = toset(["k"]) }
			resource "terraform_data" "user" { input = terraform_data.c["k"].id }
			module "new" {
			  source = "./unit"
			  count  = 1
			}`})
		w.Run("init")
		w.Run("plan", "-detailed-exitcode")
	})
}

func TestCorpus(t *testing.T) {
	names, _ := filepath.Glob("../../shared/corpus/states/*")
	if len(names) == 0 {
		t.Skip("the corpus is absent")
	}
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		s, err := state.Parse(data)
		require.NoError(t, err, name)
		var plain struct {
			Resources []struct{ Instances []struct{} }
		}
		require.NoError(t, json.Unmarshal(data, &plain))
		count := 0
		for _, r := range plain.Resources {
			count += len(r.Instances)
		}
		assert.Len(t, slices.Collect(s.Objects(target.Address{})), count, name)
		for object := range s.Objects(target.Address{}) {
			assert.NotEmpty(t, object.Provider().Source, name)
		}
		rebuilt, err := (*state.State)(nil).Merge(state.Patch{Result: s})
		require.NoError(t, err)
		rebuilt, err = state.Parse([]byte(text(t, rebuilt)))
		require.NoError(t, err)
		assert.Empty(t, state.Diff(s, rebuilt), name)
	}
}

func FuzzWhatIsReadCanBeRewritten(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"version":4,"outputs":null,"resources":[{"mode":"managed","type":"a","name":"b","provider":"module.x.provider.a.b","instances":[{"depends_on":["c.d"]}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := state.Parse(data)
		if err != nil {
			return
		}
		s.Graph()
		for object := range s.Objects(target.Address{}) {
			object.Provider()
		}
		merged, err := s.Slice(target.Set{}).Merge(state.Patch{Result: s})
		require.NoError(t, err)
		back, err := state.Parse([]byte(text(t, merged)))
		require.NoError(t, err)
		require.Equal(t, s.Inventory(), back.Inventory())
	})
}

func ExampleRead() {
	s, _ := state.Read(strings.NewReader(sample))
	fmt.Println(s.Serial(), s.Inventory())
	// Output: 7 [t.a[2] t.a[10] module.m["k"].t.b]
}
