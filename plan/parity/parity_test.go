package parity_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

func kinds(r parity.Result) (text string) {
	for d := range r.Differences() {
		text += fmt.Sprintf("%s=%s;", d.Subject(), d.Kind)
	}
	return text
}

func TestDifferences(t *testing.T) {
	one := func(actions string, properties ...string) string {
		return Changes(Entry("a.b", actions, properties...))
	}
	output := func(value string) string {
		return `"output_changes":{"o":{"actions":["update"],"after":` + value + `}}`
	}
	stamped := func(at string) string {
		return `"timestamp":"` + at + `",` + one("create", `"after":{"x":"at `+at+`"}`)
	}
	invoke := func(n string) string {
		return `"action_invocations":[{"address":"action.a.b","config_values":{"n":` + n + `}}]`
	}
	for _, test := range [][3]string{
		{one("no-op"), Changes(), ""},
		{one("create", `"after":{"n":1e2}`), one("create", `"after":{"n":100}`), ""},
		{stamped("2026-01-01T00:00:00Z"), stamped("2026-01-01T00:00:09Z"), ""},
		{one("delete", `"deposed":"1"`), one("delete"), "a.b=actions;a.b (deposed 1)=actions;"},
		{one("update"), one("no-op"), "a.b=actions;"},
		{one("create,delete"), one("delete,create"), "a.b=order;"},
		{one("create", `"after":{"l":[9007199254740993]}`), one("create", `"after":{"l":[9007199254740992]}`), "a.b l[0]=value;"},
		{one("update", `"before":{"x":1}`), one("update", `"before":{"x":2}`), "a.b x=prior_value;"},
		{one("create", `"after":{"x":null}`), one("create", `"after":{}`, `"after_unknown":{"x":true}`), "a.b x=unknown;"},
		{one("no-op", `"previous_address":"a.c"`), one("no-op"), "a.b=move;"},
		{one("no-op", `"importing":{"id":"1"}`), one("no-op", `"importing":{"id":"2"}`), "a.b id=import;"},
		{output("1"), output("2"), "output.o=value;"},
		{output("1"), Changes(), "output.o=actions;"},
		{invoke("1"), invoke("2"), "action.a.b n=value;"},
		{invoke("1"), Changes(), "action.a.b=invocation;"},
		{`"deferred_changes":[{"resource_change":` + Entry("a.b", "create") + `}]`, Changes(), "a.b=deferral;"},
		{`"errored":true`, `"errored":true`, "the plan=errored;"},
	} {
		for _, result := range []parity.Result{parity.Compare(Of(t, test[0]), Of(t, test[1]), nil), parity.Compare(Of(t, test[1]), Of(t, test[0]), nil)} {
			assert.Equal(t, test[2], kinds(result))
			assert.Equal(t, test[2] == "", result.Err() == nil)
		}
	}
	assert.NoError(t, parity.Options{IgnoreOutputs: []string{"o"}}.Compare(Of(t, output("1")), Of(t, output("2"))).Err())
	assert.ErrorIs(t, parity.Compare(nil, nil, nil).Err(), diag.PlansDiffer)
	assert.ErrorIs(t, parity.Result{}.Err(), diag.PlansDiffer)

	err := parity.Compare(Of(t, one("create", `"after":{"p":"hush-hush","q":1}`, `"after_sensitive":{"p":true}`)),
		Of(t, one("create", `"after":{"p":"pw","q":"hush-hush!"}`)), nil).Err()
	require.Error(t, err)
	assert.NotRegexp(t, "hush|pw", err.Error())
}

type recorder struct{ failure string }

func (*recorder) Helper()             {}
func (r *recorder) Fatal(args ...any) { r.failure = fmt.Sprint(args...) }

func TestNoOp(t *testing.T) {
	parity.RequireNoOp(t, Of(t, Changes(Entry("a.b", "no-op"), Entry("data.a.b", "read")), Drift(Entry("a.b", "update"))))
	for property, says := range map[string]string{
		Changes(Entry("a.b", "no-op", `"previous_address":"a.c"`)): "moved from a.c",
		Drift(Entry("a.b", "no-op", `"previous_address":"a.d"`)):   "moved from a.d",
		Changes(Entry("a.b", "no-op", `"importing":{}`)):           "imported",
		`"output_changes":{"o":{"actions":["create"]}}`:            "output.o",
		`"action_invocations":[{"address":"action.a.b"}]`:          "invoked",
		`"errored":true`: "errored",
	} {
		var r recorder
		parity.RequireNoOp(&r, Of(t, property))
		assert.Contains(t, r.failure, says)
	}
}

func TestRealTargetedPlans(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, Stack(t, "shop"))
		parity.RequireNoOp(t, Parse(t, w.PlanJSON()))
		full, scoped := Parse(t, w.PlanJSON("-var=cidr=x")), Parse(t, w.PlanJSON("-var=cidr=x", "-target=terraform_data.database"))
		scope := target.NewSet(target.MustParse("terraform_data.database"), target.MustParse("terraform_data.network"))
		result := parity.Compare(full, scoped, scope.Contains)
		require.NoError(t, result.Err())
		assert.Equal(t, 2, result.Compared())
		var r recorder
		parity.RequireEqual(&r, full, scoped, nil)
		assert.Contains(t, r.failure, "terraform_data.app (actions)")
	})
}

func ExampleCompare() {
	replace := func(order string) *plan.Plan {
		p, _ := plan.Parse([]byte(`{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":[` + order + `]}}]}`))
		return p
	}
	fmt.Println(parity.Compare(replace(`"create","delete"`), replace(`"delete","create"`), nil).Err())
	// Output: the plans differ: a.b (order): full: create, delete; scoped: delete, create
}

func TestComparingNothingOfPlansWithChangesFails(t *testing.T) {
	const output = `"output_changes":{"o":{"actions":["update"],"after":1}}`
	typo := target.NewSet(target.MustParse("a.typo")).Contains
	deletes, idle := Of(t, Changes(Entry("a.b", "delete"))), Of(t, Changes(Entry("a.b", "no-op")))
	withOutput := Of(t, Changes(Entry("a.b", "delete")), output)
	for _, pair := range [][2]*plan.Plan{{deletes, idle}, {idle, deletes}, {deletes, deletes}, {withOutput, withOutput}, {Of(t, output), idle}} {
		result := parity.Compare(pair[0], pair[1], typo)
		assert.Equal(t, "the plan=nothing_compared;", kinds(result))
		assert.ErrorIs(t, result.Err(), diag.PlansDiffer)
		assert.NoError(t, parity.Options{Covers: typo, AllowEmpty: true}.Compare(pair[0], pair[1]).Err())
	}
	assert.NoError(t, parity.Compare(idle, idle, typo).Err())
	assert.NoError(t, parity.Compare(Of(t, output), Of(t, output), typo).Err())
}

func TestRedactedValuesProveNothing(t *testing.T) {
	redact := func(properties string) *plan.Plan {
		p, err := Of(t, properties).Redact()
		require.NoError(t, err)
		return p
	}
	const marked = `"after_sensitive":{"p":true}`
	// A copy of an output's secret is redacted wherever it is.
	const secret = `,"output_changes":{"o":{"actions":["create"],"after":"SECRET","after_sensitive":true}}`
	for properties, want := range map[string]string{
		Changes(Entry("a.b", "update", `"before":{"p":"SECRET"}`, `"after":{"p":"SECRET"}`, marked)):                "a.b=redacted;",
		Changes(Entry("a.b", "delete", `"before":{"p":"SECRET"}`, `"before_sensitive":{"p":true}`)):                 "a.b=redacted;",
		Changes(Entry("a.b", "create", `"after":{"p":{"k":"SECRET"}}`, `"after_unknown":{"p":{"u":true}}`, marked)): "a.b=redacted;",
		Changes(Entry("a.b", "create", `"after":{"l":["x/SECRET"]}`)) + secret:                                      "a.b=redacted;output.o=redacted;",
		Changes(Entry("a.b", "create", `"after":{"m":{"SECRET":1}}`)) + secret:                                      "a.b=redacted;output.o=redacted;",
	} {
		first, second := strings.ReplaceAll(properties, "SECRET", "Hush-first"), strings.ReplaceAll(properties, "SECRET", "Hush-second")
		require.NoError(t, parity.Compare(Of(t, first), Of(t, first), nil).Err())
		assert.False(t, parity.Compare(Of(t, first), redact(first), nil).Equal(), properties)

		result := parity.Compare(redact(first), redact(second), nil)
		assert.Equal(t, want, kinds(result), properties)
		assert.ErrorIs(t, result.Err(), diag.PlansDiffer)
		assert.ErrorContains(t, result.Err(), "compare them before you redact them")
	}

	p := redact(Changes(Entry("a.b", "update", `"before":{"n":1,"p":"Hush-old"}`, `"after":{"n":2,"p":"Hush-new"}`, marked, `"before_sensitive":{"p":true}`),
		Entry("a.plain", "create", `"after":{}`, `"after_unknown":{"p":true}`, marked)))
	assert.NoError(t, parity.Compare(p, p, target.MustParse("a.plain").Contains).Err())
	ignore := []plan.Ignore{{Address: plan.MustParsePattern("a.plain")}, {Address: plan.MustParsePattern("a.b"), Path: plan.MustParsePath("n")}}
	assert.ErrorContains(t, parity.NoOpOptions{Ignore: ignore}.Check(p), "a redacted value may change too")
}
