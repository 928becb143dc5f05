package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/report"
)

func TestAFailedPlanShowsNothingThatARuleMightCover(t *testing.T) {
	rule, err := plan.ParseIgnore("*:key")
	require.NoError(t, err)
	errored := Of(t, `"errored":true`, Changes(Entry("a.copy", "create", `"after":{"url":"hush"}`)))
	for _, p := range []*plan.Plan{nil, errored} {
		forms := render(t, report.Report{Plan: p, Hide: []plan.Ignore{rule}, Diagnostics: diag.List{
			diag.Errorf(diag.EngineError, "Resource precondition failed").WithDetail("hush is bad"),
			diag.Errorf(diag.EngineError, "the key hush is refused"),
		}})
		assert.NotContains(t, forms.text+forms.markdown+forms.json, "hush")
		assert.Contains(t, forms.text, "Resource precondition failed")
	}
}

func TestEverySARIFResultHasAFileAndGitHubsFingerprint(t *testing.T) {
	verdict := (&policy.Policy{Default: policy.Deny}).Evaluate(Of(t, Changes(Entry("a.b[0]", "create"), Entry("a.b[1]", "create"))))
	for file, want := range map[string]string{"": "live/main.tf", "plan.json": "live/plan.json", "../../outside.json": "live/main.tf"} {
		run := validSARIF(t, report.Report{Policy: &verdict}, report.SARIFOptions{Dir: "live", File: file})
		require.Len(t, run.Results, 2)
		assert.Equal(t, "error builtin.default "+want+":1", placesOf(run)[0])
		first, second := run.Results[0].PartialFingerprints["primaryLocationLineHash"], run.Results[1].PartialFingerprints["primaryLocationLineHash"]
		assert.Regexp(t, `^[0-9a-f]{16}:1$`, first)
		assert.NotEqual(t, first, second)
	}
}

func TestMarkdownShowsTheMostDangerousValuesFirst(t *testing.T) {
	var many []string
	for i := range 60 {
		many = append(many, fmt.Sprintf(`"n%02d":%d`, i, i))
	}
	markdown := render(t, of(t, Changes(
		Entry("a.big", "delete", `"before":{`+strings.Join(many, ",")+`}`),
		Entry("a.db", "delete,create", `"before":{"zone":"a"}`, `"after":{"zone":"b"}`, `"replace_paths":[["zone"]]`),
		Entry("a.harmless", "create", `"after":{"colour":"red"}`)))).markdown
	inView, folded, _ := strings.Cut(markdown, "<details>")
	assert.Regexp(t, `(?s)n00.*zone = "a" -> "b" # forces replacement.*a.harmless`, inView)
	assert.NotRegexp(t, "n59|colour", inView)
	assert.Regexp(t, "(?s)n59.*colour", folded)
}

func TestDriftUnderASplatAffectsThePlanOnlyIfItShowsThere(t *testing.T) {
	text := render(t, of(t,
		Drift(Entry("a.net[0]", "update", `"before":{"tag":"ours"}`, `"after":{"tag":"theirs"}`),
			Entry("a.net[1]", "update", `"before":{"cidr":"10.0.1.0"}`, `"after":{"cidr":"10.0.2.0"}`)),
		Changes(Entry("a.route", "create", `"after":{"to":"10.0.2.0/24"}`)),
		`"relevant_attributes":[{"resource":"a.net","attribute":[]}]`)).text
	assert.Regexp(t, `(?s)Drift that affects this plan \(1\).*a.net\[1\].*Drift that may affect this plan: 1 object`, text)
	assert.NotContains(t, text, "theirs")
}
