package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

func TestNullReadBackAsEmptyIsNotDrift(t *testing.T) {
	for _, test := range [][3]string{
		{`{"tags":null,"l":null,"s":null,"back":{}}`, `{"tags":{},"l":[],"s":"","back":null,"new":[]}`, ""},
		{`{"b":[{"l":null}],"timeouts":null}`, `{"b":[{"l":[]}],"timeouts":{"create":null}}`, ""},
		{`{"secret":{"l":null}}`, `{"secret":{"l":[]}}`, ""},
		{`{"secret":"a"}`, `{"secret":"a"}`, ""},
		{`{"secret":"a"}`, `{"secret":""}`, "secret: (sensitive value) -> (sensitive value);"},
		{`{"tags":null,"l":null}`, `{"tags":{"flag":""},"l":[]}`, `tags.flag: (absent) -> "";`},
		{`{"l":[],"m":[]}`, `{"l":[""],"m":[null]}`, `l[0]: (absent) -> "";m[0]: (absent) -> null;`},
		{`{"n":null,"on":null,"s":"x"}`, `{"n":0,"on":false,"s":""}`, `n: null -> 0;on: null -> false;s: "x" -> "";`},
		{`{"egress":[]}`, `{"egress":[{"from":1,"to":2}]}`, `egress[0]: (absent) -> {"from": 1, "to": 2};`},
	} {
		p := Of(t, Drift(Entry("a.b", "update", `"before":`+test[0], `"after":`+test[1], `"after_sensitive":{"secret":true}`)))
		got, drift := "", slices.Collect(p.ExplainDrift())
		for _, d := range drift {
			for _, a := range d.Attributes {
				got += a.String() + ";"
			}
		}
		assert.Equal(t, test[2], got)
		assert.Equal(t, test[2] == "", len(drift) == 0)
		assert.Len(t, slices.Collect(p.Drift()), 1)
	}

	tagged := Of(t, Drift(Entry("a.b", "update", `"before":{"tags":null}`, `"after":{"tags":{}}`)),
		Changes(Entry("a.b", "update", `"before":{"tags":{}}`, `"after":{"tags":{"k":"v"}}`)))
	assert.Equal(t, plan.CauseConfiguration, slices.Collect(tagged.Cascades())[0].Steps[0].Cause)
	planned := func(tags string) *plan.Plan {
		return Of(t, Changes(Entry("a.b", "create", `"after":{"tags":`+tags+`}`)))
	}
	assert.False(t, parity.Compare(planned("null"), planned("{}"), nil).Equal())
}

func TestInsideJSON(t *testing.T) {
	const hidden = "(sensitive value) -> (sensitive value)"
	for _, test := range [][3]string{
		{`{"S":[{"A":["get"]}]}`, `{"S":[{"A":["get","put"]}]}`, `[p.S[0].A[1]: (absent) -> "put"]`},
		{`{"a": 1, "b": 2}`, `{"b":2,"a":1}`, "[]"},
		{`{"a": "hush/old"}`, `{"a":"hush/old"}`, "[]"},
		{`{"a":1}`, `{"a":1} and more`, "not JSON"},
		{`{"a":"hush/old"}`, `{"a":"hush/new"}`, "[p: " + hidden + "]"},
		{`{"a":"hush/old","n":1}`, `{"a":"hush/new","n":2}`, "[p.n: 1 -> 2 p: " + hidden + "]"},
		{`{"a":"hush, no longer marked"}`, `{"a":"hush/new"}`, "[p.a: " + hidden + "]"},
		{`{}`, `{"a":"hush\/new","\u0068ush/old":1}`, `[p.a: (absent) -> (sensitive value) p["(sensitive value)"]: (absent) -> 1]`},
		{`{}`, `{"a":{"hush":1}}`, "not JSON"}, // a secret that is a part of the document's structure
	} {
		before, _ := json.Marshal(test[0])
		after, _ := json.Marshal(test[1])
		const secrets = `"s":["hush/old","hush/new","{\"hush\":1}"]`
		c := change(t, fmt.Sprintf(`"before":{"p":%s,%s}`, before, secrets), fmt.Sprintf(`"after":{"p":%s,%s}`, after, secrets),
			`"before_sensitive":{"s":true}`, `"after_sensitive":{"s":true}`)
		got := "not JSON"
		if inside, ok := c.Differences()[0].InsideJSON(); ok {
			got = fmt.Sprint(inside)
		}
		assert.Equal(t, test[2], got)
	}
	_, ok := change(t, `"before":{"p":"{\"a\":1}"}`, `"after":{"p":"{\"a\":2}"}`, `"after_sensitive":{"p":true}`).Differences()[0].InsideJSON()
	assert.False(t, ok)
}

func TestElementsAndPlansPrintNoSecret(t *testing.T) {
	p := Of(t, Changes(Entry("a.b", "create", `"after":{"l":[7],"m":{"a.b":1,"hush-hush":2},"s":{"k":"hush-hush"}}`, `"after_sensitive":{"s":true}`)))
	var got []string
	for outer, collection := range slices.Collect(p.Changes())[0].After().Elements() {
		for inner, element := range collection.Elements() {
			got = append(got, fmt.Sprint(outer, inner, element))
		}
	}
	assert.Equal(t, []string{"l [0] 7", `m ["a.b"] 1`, `m ["(sensitive value)"] 2`, `s ["(sensitive value)"] (sensitive value)`}, got)
	assert.Equal(t, "plan (format 1.2, resource changes: 1)", fmt.Sprintf("%+v", p))
}

func TestDeferredInvocationIsADeferral(t *testing.T) {
	p := Of(t, `"deferred_action_invocations":[{"reason":"deferred_prereq","action_invocation":`+
		`{"address":"action.a.b","config_values":{"p":"S3","q":"plain"},"config_sensitive":{"p":true}}}]`)
	assert.ErrorContains(t, parity.NoOpOptions{}.Check(p), "action.a.b: deferred")
	assert.ErrorIs(t, new(policy.Policy).Evaluate(p).Err(0), diag.PolicyDenied)
	redacted, err := p.Redact()
	require.NoError(t, err)
	assert.Contains(t, string(text(t, redacted)), `{"p":"(sensitive value)","q":"plain"}`)
}
