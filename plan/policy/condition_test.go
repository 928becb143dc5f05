package policy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
)

func bucket(t *testing.T) *plan.Plan {
	return plantest.Of(t, plantest.Changes(plantest.Entry("bucket.b", "update",
		`"before":{"acl":"private","size":3,"key":"old-secret","tags":{}}`,
		`"after":{"acl":"public-read","size":2,"key":"new-secret","tags":{"team":"a"},"ports":[22,443],"policy":"{\"Effect\":\"Allow\"}"}`,
		`"after_unknown":{"id":true}`, `"before_sensitive":{"key":true}`, `"after_sensitive":{"key":true}`)))
}

func TestConditions(t *testing.T) {
	const holds, fails, undecided = "holds", "fails", "undecided"
	for text, want := range map[string]string{
		`after.size < before.size`:                             holds,
		`after.acl == before.acl`:                              fails,
		`contains(after.ports, 22) && length(after.tags) == 1`: holds,
		`anytrue([for port in after.ports : port > 1000])`:     fails,
		`join(",", keys(after.tags)) == "team"`:                holds,
		`jsondecode(after.policy).Effect == "Allow"`:           holds,
		`try(after.tags.owner, "") != ""`:                      fails,
		`change.type == "bucket" && !change.importing`:         holds,
		`contains(keys(after), "key")`:                         holds,
		`after.size > 5 && after.key == "x"`:                   fails,
		`after.key == "new-secret"`:                            undecided,
		`after.key != before.key`:                              undecided,
		`can(regex("^new", after.key))`:                        undecided,
		`try(tonumber(after.key), 0) == 0`:                     undecided,
		`contains(values(after), "new-secret")`:                undecided,
		`after.id == "x"`:                                      undecided,
		`after.missing`:                                        undecided,
		`after.acl`:                                            undecided,
		`change.lifecycle.prevent_destroy`:                     undecided,
	} {
		condition, err := policy.ParseCondition(text)
		require.NoError(t, err, text)
		verdict := func(effect, fallback policy.Effect) policy.Effect {
			p := policy.Policy{Default: fallback, Rules: []policy.Rule{{Name: "r", Effect: effect, Condition: condition}}}
			result := p.Evaluate(bucket(t))
			document, err := json.Marshal(result)
			require.NoError(t, err)
			assert.NotRegexp(t, "-secret|public-read", string(document), text)
			return result.Effect()
		}
		assert.Equal(t, want != fails, verdict(policy.Deny, policy.Allow) == policy.Deny, text)
		assert.Equal(t, want == holds, verdict(policy.Allow, policy.Deny) == policy.Allow, text)
		assert.Equal(t, want == holds, verdict(policy.RequireApproval, policy.Deny) == policy.RequireApproval, text)
	}
}

func TestFaultyConditionsAreRefused(t *testing.T) {
	for text, says := range map[string]string{
		"version = 2\ncondition = var.x":          "policy.hcl:4: a condition has no var",
		"version = 2\ncondition = change.typo":    "change has no attribute typo",
		"version = 2\ncondition = file(after.a)":  "no function file",
		"version = 1\ncondition = after.a == 1":   "needs version = 2",
		"version = 3\ncondition = after.a == 1\n": "only policies with version = 1 or 2",
	} {
		version, condition, _ := strings.Cut(text, "\n")
		_, err := policy.Read(strings.NewReader(version+"\nrule \"r\" {\neffect = \"deny\"\n"+condition+"\n}"), "policy.hcl")
		require.ErrorIs(t, err, diag.InvalidPolicy)
		assert.ErrorContains(t, err, says)
	}
}

func TestSampleOfVersion2PointsAtTheAttribute(t *testing.T) {
	file, err := os.Open("testdata/policy-2.hcl")
	require.NoError(t, err)
	defer file.Close()
	rules, err := policy.Read(file, "policy.hcl")
	require.NoError(t, err)
	config, err := tfconfig.Load(fstest.MapFS{"main.tf": {Data: []byte(`resource "database" "open" {}
resource "database" "kept" {
  lifecycle { prevent_destroy = true }
}
resource "bucket" "b" {
  size = 2
  acl  = "public-read"
}`)}}, ".", nil)
	require.NoError(t, err)

	var places []string
	databases := plantest.Of(t, plantest.Changes(plantest.Entry("database.open", "create"), plantest.Entry("database.kept", "create")))
	for _, p := range []*plan.Plan{bucket(t), databases} {
		for f := range rules.Evaluate(p.WithGraph(config.Graph())).Findings() {
			places = append(places, fmt.Sprint(f.Range, " ", f.ObjectRange, " ", f.Attribute, " ", f.AttributeRange))
		}
	}
	assert.Equal(t, []string{"policy.hcl:3 main.tf:5 acl main.tf:7", "policy.hcl:10 main.tf:5 size main.tf:6", "policy.hcl:17 main.tf:1  "}, places)
}

func TestASummaryDecidesAConditionOnlyWithItsPlan(t *testing.T) {
	condition, err := policy.ParseCondition(`after.size > 100`)
	require.NoError(t, err)
	rules := &policy.Policy{Rules: []policy.Rule{{Name: "small", Effect: policy.Deny, Condition: condition}}}
	p, other := bucket(t), plantest.Of(t)
	assert.Equal(t, policy.Deny, rules.EvaluateSummary(p.Summary()).Effect())
	assert.Equal(t, policy.Allow, policy.All(nil, rules).For(p).EvaluateSummary(p.Summary()).Effect())
	assert.Equal(t, policy.Deny, rules.For(other).EvaluateSummary(p.Summary()).Effect())
}

func TestACheckThatPanicsDenies(t *testing.T) {
	rules := policy.Policy{Checks: []policy.Check{policy.CheckFunc(func(*plan.Plan) []policy.Finding { panic("with-a-value") })}}
	result := rules.Evaluate(bucket(t))
	require.ErrorIs(t, result.Err(9), diag.PolicyDenied)
	assert.NotContains(t, fmt.Sprint(slices.Collect(result.Findings())), "with-a-value")
}

func ExampleParseCondition() {
	p, _ := plan.Parse([]byte(`{"format_version": "1.2", "resource_changes": [{"address": "aws_ebs_volume.data",
		"change": {"actions": ["update"], "before": {"size": 100}, "after": {"size": 50}}}]}`))
	shrinks, _ := policy.ParseCondition("after.size < before.size")
	rules := policy.Policy{Rules: []policy.Rule{{Name: "no-shrinking", Effect: policy.Deny, Condition: shrinks}}}
	fmt.Println(rules.Evaluate(p).Err(0))
	// Output: denied: aws_ebs_volume.data: it is updated, and the condition holds (rule no-shrinking)
}
