package plan_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfclosure/tfclosure/diag"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/report"
)

func analysis(t testing.TB, p *plan.Plan) string {
	var out strings.Builder
	require.NoError(t, report.Report{Plan: p, Previous: p}.WriteJSON(&out))
	return out.String()
}

func TestSavedFormsReadAlike(t *testing.T) {
	clean := strings.TrimSpace(string(File(t, "shop.json")))
	var pretty bytes.Buffer
	require.NoError(t, json.Indent(&pretty, []byte(clean), "", "  "))
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean + "\r\n")
		require.NoError(t, err)
		return encoded
	}
	want := analysis(t, Parse(t, clean))
	for name, form := range map[string]string{
		"BOM": "\ufeff" + clean, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"pretty": pretty.String(), "CRLF": strings.ReplaceAll(pretty.String(), "\n", "\r\n"),
		"wrapper": "[command]/bin/terraform show -json tfplan\r\n" + clean + "\n::debug::stdout: " + clean + "%0A\n::debug::exitcode: 0",
		"unit":    "[live/prod] " + clean, "unit on each line": "[a b] " + strings.ReplaceAll(pretty.String(), "\n", "\n[a b] "),
		"newer": strings.Replace(clean, `"format_version":"1.2"`, `"new":[{"a":1}],"format_version":"1.99"`, 1),
	} {
		p, err := plan.Read(strings.NewReader(form))
		require.NoError(t, err, name)
		assert.Equal(t, want, analysis(t, p), name)
		assert.True(t, json.Valid(text(t, p)), name)
	}
}

func TestRefusals(t *testing.T) {
	clean := strings.TrimSpace(string(File(t, "shop.json")))
	for _, test := range []struct {
		input string
		code  diag.Code
		says  string
	}{
		{" \r\n", diag.NotAPlan, "empty"},
		{"[command]terraform show\n", diag.NotAPlan, "empty"},
		{"{}", diag.NotAPlan, "format_version"},
		{"null", diag.NotAPlan, "other format"},
		{"No changes. Your infrastructure matches the configuration.", diag.NotAPlan, "human-readable"},
		{`{"format_version":"1.0"}`, diag.NotAPlan, "a state"},
		{`{"format_version":"1.0","changes":[]}`, diag.NotAPlan, "neither"},
		{`{"encrypted_data":"x","encryption_version":"v0"}`, diag.BinaryPlan, "encrypted"},
		{`{"format_version":"2.0","resource_changes":{}}`, diag.UnsupportedPlan, "2.0"},
		{clean[:len(clean)/2], diag.InvalidPlan, "truncated"},
		{clean + "\n" + clean, diag.InvalidPlan, "several documents"},
		{"[a] " + clean + "\n[b] " + clean, diag.InvalidPlan, "several documents"},
		{"[" + clean + "]", diag.NotAPlan, "array"},
		{clean + "\nError: example-password", diag.InvalidPlan, "other text"},
		{clean[:len(clean)-1] + `,"resource_changes":[]}`, diag.InvalidPlan, "only once"},
		{`{"format_version":"1.2","resource_changes":[{}]}`, diag.InvalidPlan, "an address"},
		{`{"format_version":"1.2","errored":"true"}`, diag.InvalidPlan, "true or false"},
		{`{"a":` + strings.Repeat("[", 100_000), diag.InvalidPlan, "levels deep"},
	} {
		_, err := plan.Parse([]byte(test.input))
		require.ErrorIs(t, err, test.code, test.says)
		assert.ErrorContains(t, err, test.says)
		assert.ErrorContains(t, err, "show -json")
		assert.NotContains(t, err.Error(), "example-password")
	}
	for end := 0; end < len(clean); end += 7 {
		_, err := plan.Parse([]byte(clean[:end]))
		require.Error(t, err, end)
	}
}

func TestClassification(t *testing.T) {
	for actions, want := range map[string]struct {
		action                      plan.Action
		mutates, destroys, replaces bool
	}{
		"no-op": {action: plan.NoOp}, "read": {action: plan.ReadData}, "open": {action: plan.Open},
		"create": {plan.Create, true, false, false}, "update": {plan.Update, true, false, false}, "delete": {plan.Delete, true, true, false},
		"delete,create": {plan.DeleteThenCreate, true, true, true}, "create,delete": {plan.CreateThenDelete, true, true, true},
		"forget":        {plan.Forget, true, false, false},
		"create,forget": {plan.CreateThenForget, true, false, true}, "forget,create": {plan.ForgetThenCreate, true, false, true},
		"explode": {plan.Unknown, true, false, false}, "delete-then-create": {plan.Unknown, true, false, false},
		"no-op,no-op,delete": {plan.Unknown, true, false, false},
	} {
		p := Of(t, Changes(Entry("a.b", actions)))
		c := slices.Collect(p.Changes())[0]
		assert.Equal(t, want.action, c.Action(), actions)
		assert.Equal(t, strings.Split(actions, ","), c.Actions())
		assert.Equal(t, []bool{want.mutates, want.destroys, want.replaces, !want.mutates},
			[]bool{c.Mutates(), c.Action().Destroys(), c.Action().Replaces(), p.IsNoOp()}, actions)
	}
}

func TestFlagsMayBeUnknown(t *testing.T) {
	p := Of(t, `"applyable":false`)
	applyable, applyableKnown := p.Applyable()
	_, completeKnown := p.Complete()
	assert.Equal(t, []bool{false, true, false}, []bool{applyable, applyableKnown, completeKnown})
	assert.False(t, new(plan.Plan).IsNoOp())
}

func TestSummaryKeepsItsFormat(t *testing.T) {
	summary := Of(t, `"errored":true`, Changes(
		Entry("a.n[10]", "create"), Entry("a.n[2]", "update", `"after":{"x":"value"}`), Entry("a.r", "delete", `"deposed":"01"`), Entry("a.r", "create,delete"),
		Entry("a.f", "forget"), Entry("a.m", "no-op", `"previous_address":"a.old"`), Entry("a.i", "no-op", `"importing":{"id":"value"}`),
		Entry("a.u", "explode"), Entry("a.same", "no-op"), Entry("data.a.d", "read"), Entry("data.a.gone", "delete")),
		`"deferred_changes":[{"reason":"x","resource_change":`+Entry("a.later[*]", "create")+`}]`,
		`"action_invocations":[{"address":"action.a.b"}]`, `"output_changes":{"o":{"actions":["update"]},"p":{"actions":["no-op"]}}`).Summary()
	written, err := json.Marshal(summary)
	require.NoError(t, err)
	assert.JSONEq(t, string(File(t, "summary-1.0.json")), string(written))
	var stored plan.Summary
	require.NoError(t, json.Unmarshal(File(t, "summary-1.0.json"), &stored))
	assert.Equal(t, summary, stored)
	assert.Equal(t, 1, countOf(stored, plan.Replaced))
}

func TestCorpusAgreesWithTerraformJSON(t *testing.T) {
	Corpus(t, "plans", func(t *testing.T, data []byte) {
		p := Parse(t, data)
		decoded, err := p.TerraformJSON()
		require.NoError(t, err)
		changes := slices.Collect(p.Changes())
		require.Len(t, changes, len(decoded.ResourceChanges))
		explained, _ := parents(p)
		for i, theirs := range decoded.ResourceChanges {
			c, actions := changes[i], theirs.Change.Actions
			assert.Equal(t, theirs.Address, c.Address().String())
			assert.True(t, c.Action().Known())
			assert.Equal(t, actions.Delete() || actions.Replace(), c.Action().Destroys())
			if actions.Update() || actions.Replace() {
				assert.Contains(t, explained, short(c.Address()))
			}
		}
		back, err := plan.From(decoded)
		require.NoError(t, err)
		assert.Equal(t, p.Summary().Changes, back.Summary().Changes)

		redacted, err := p.Redact()
		require.NoError(t, err)
		assert.Equal(t, p.Summary().Changes, redacted.Summary().Changes)
		_, err = redacted.TerraformJSON()
		require.NoError(t, err)
		again, err := redacted.Redact()
		require.NoError(t, err)
		assert.True(t, bytes.Equal(text(t, redacted), text(t, again)), "redacting twice changes the plan")
		assert.True(t, json.Valid([]byte(analysis(t, p))))
	})
}

func TestCorpusStatesAreRefused(t *testing.T) {
	Corpus(t, "states", func(t *testing.T, data []byte) {
		_, err := plan.Parse(data)
		assert.ErrorContains(t, err, "is a state")
	})
}

// Fuzzing bytes seldom keeps a plan valid, so this swaps whole values for others.
func TestValuesOfTheWrongShape(t *testing.T) {
	shapes := []any{nil, true, 7, "example-password", []any{}, []any{nil, []any{true}}, map[string]any{}, map[string]any{"example-password!": true}}
	random := rand.New(rand.NewPCG(3, 4))
	var mutate func(value any) any
	mutate = func(value any) any {
		if random.IntN(80) == 0 {
			return shapes[random.IntN(len(shapes))]
		}
		switch value := value.(type) {
		case []any:
			for i := range value {
				value[i] = mutate(value[i])
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				value[key] = mutate(value[key])
			}
		}
		return value
	}
	read := 0
	for range 300 {
		var document any
		require.NoError(t, json.Unmarshal(File(t, "shop.json"), &document))
		data, err := json.MarshalIndent(mutate(document), "", " ")
		require.NoError(t, err)
		if p, err := plan.Parse(data); err == nil {
			read++
			requireUsable(t, p)
		}
	}
	assert.Greater(t, read, 100)
}

func requireUsable(t *testing.T, p *plan.Plan) {
	redacted, err := p.Redact()
	require.NoError(t, err)
	require.True(t, json.Valid(text(t, redacted)))
	require.Equal(t, p.Summary().Changes, redacted.Summary().Changes)
	require.True(t, json.Valid([]byte(analysis(t, p))))
}

func FuzzParse(f *testing.F) {
	f.Add(File(f, "shop.json"))
	f.Add([]byte(`[u] {"format_version":"0.1","x":{"before":"abcdef","before_sensitive":true},"deferred_changes":[{}],"checks":[1]}`))
	f.Add([]byte(`{"format_version":"1.0",` + Changes(Entry("a.b", "delete,create", `"before":{"k":{"a\"bcdefG":1},"s":"bcdefG"},"before_sensitive":{"s":true},`+
		`"after":{"l":[null]},"after_unknown":{"l":[true],"m":{"n":true}},"replace_paths":[["k","a\"bcdefG",0,{}],["s","t"]]`)) + `}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := plan.Parse(data); err == nil {
			requireUsable(t, p)
		}
	})
}

func TestTextBeforeAPlanIsNamed(t *testing.T) {
	for _, before := range []string{"```json\n", "// saved by CI\n", "Acquiring state lock.\n"} {
		_, err := plan.Parse([]byte(before + `{"format_version":"1.2","planned_values":{}}`))
		assert.ErrorIs(t, err, diag.NotAPlan)
		assert.ErrorContains(t, err, "comes before the JSON document")
	}
}

func countOf(s plan.Summary, effect plan.Effect) (n int) {
	for _, entry := range s.Changes {
		if entry.Effect == effect {
			n++
		}
	}
	return n
}
