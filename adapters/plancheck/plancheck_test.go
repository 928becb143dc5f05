package plancheck_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	checks "github.com/tfclosure/tfclosure/adapters/plancheck"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// outcome runs a check in a real step, and holds what it says against a pattern. An empty one means that it passes.
type outcome struct {
	t     *testing.T
	check plancheck.PlanCheck
	says  string
	ran   bool
}

func (o *outcome) CheckPlan(ctx context.Context, request plancheck.CheckPlanRequest, _ *plancheck.CheckPlanResponse) {
	var response plancheck.CheckPlanResponse
	o.check.CheckPlan(ctx, request, &response)
	o.ran = true
	if o.says == "" {
		assert.NoError(o.t, response.Error)
	} else if assert.Error(o.t, response.Error, o.says) {
		assert.Regexp(o.t, o.says, response.Error.Error())
		assert.NotContains(o.t, response.Error.Error(), "hunter")
	}
}

func expect(t *testing.T, check plancheck.PlanCheck, says string) plancheck.PlanCheck {
	o := &outcome{t: t, check: check, says: says}
	t.Cleanup(func() { assert.True(t, o.ran, "a check has not run") })
	return o
}

func config(version int) string {
	return fmt.Sprintf(`
resource "terraform_data" "network" { triggers_replace = %[1]d }
resource "terraform_data" "server" { triggers_replace = terraform_data.network.id }
resource "terraform_data" "password" { input = sensitive("hunter%[1]d") }
`, version)
}

func TestInAnAcceptanceTest(t *testing.T) {
	for _, engine := range []string{"terraform", "tofu"} {
		t.Run(engine, func(t *testing.T) {
			t.Setenv("TF_ACC_TERRAFORM_PATH", enginetest.Need(t, engine))
			t.Setenv("TF_ACC", "1")
			resource.Test(t, resource.TestCase{Steps: steps(t)})
		})
	}
}

func steps(t *testing.T) []resource.TestStep {
	builtIn := map[string]resource.ExternalProvider{"terraform": {Source: "terraform.io/builtin/terraform"}}
	keep := &policy.Policy{Rules: []policy.Rule{{Name: "keep", Effect: policy.Deny, Match: policy.Match{Actions: []policy.Action{policy.Destroy}}}}}
	everything, err := plan.ParseIgnore("terraform_data.*")
	require.NoError(t, err)
	noOp := checks.NoOp(parity.NoOpOptions{})
	var baseline checks.Baseline
	return []resource.TestStep{{
		ExternalProviders: builtIn, Config: config(1),
		ConfigPlanChecks: resource.ConfigPlanChecks{
			PreApply: []plancheck.PlanCheck{
				expect(t, checks.Policy(keep), ""),
				expect(t, baseline.Parity(parity.Options{}), "no plan to compare with"),
			},
			PostApplyPostRefresh: []plancheck.PlanCheck{expect(t, noOp, "")},
		},
	}, {
		ExternalProviders: builtIn, Config: config(2), PlanOnly: true, ExpectNonEmptyPlan: true,
		ConfigPlanChecks: resource.ConfigPlanChecks{PostApplyPostRefresh: []plancheck.PlanCheck{
			baseline.Record(),
			expect(t, noOp, `(?s)triggers_replace: 1 -> 2.*input: \(sensitive value\) -> \(sensitive value\)`),
			expect(t, checks.NoOp(parity.NoOpOptions{Ignore: []plan.Ignore{everything}}), ""),
			expect(t, checks.Policy(keep), "terraform_data.network"),
			expect(t, checks.Cascade("terraform_data.network", "terraform_data.server"), ""),
			expect(t, checks.Cascade("terraform_data.password"), ""),
			expect(t, checks.Cascade("terraform_data.network"), `changes \[terraform_data.server\], and not \[\]`),
			expect(t, checks.Cascade("terraform_data.server"), "because of terraform_data.network"),
			expect(t, checks.Cascade("terraform_data.other"), "causes no change"),
		}},
	}, {
		ExternalProviders: builtIn, Config: "# reworded\n" + config(2), PlanOnly: true, ExpectNonEmptyPlan: true,
		ConfigPlanChecks: resource.ConfigPlanChecks{PostApplyPostRefresh: []plancheck.PlanCheck{expect(t, baseline.Parity(parity.Options{}), "")}},
	}, {
		ExternalProviders: builtIn, Config: config(3), PlanOnly: true, ExpectNonEmptyPlan: true,
		ConfigPlanChecks: resource.ConfigPlanChecks{PostApplyPostRefresh: []plancheck.PlanCheck{
			expect(t, baseline.Parity(parity.Options{}), "terraform_data.network.triggers_replace"),
		}},
	}}
}

func TestAMissingPlanFails(t *testing.T) {
	var response plancheck.CheckPlanResponse
	checks.NoOp(parity.NoOpOptions{}).CheckPlan(t.Context(), plancheck.CheckPlanRequest{}, &response)
	assert.Error(t, response.Error)
}

func Example() {
	step := resource.TestStep{
		Config: config(2),
		ConfigPlanChecks: resource.ConfigPlanChecks{
			PreApply:             []plancheck.PlanCheck{checks.Cascade("terraform_data.network", "terraform_data.server")},
			PostApplyPostRefresh: []plancheck.PlanCheck{checks.NoOp(parity.NoOpOptions{})},
		},
	}
	_ = step // one of the Steps of a resource.TestCase
}

func ExampleBaseline() {
	var baseline checks.Baseline
	planOnly := func(config string, check plancheck.PlanCheck) resource.TestStep {
		return resource.TestStep{
			Config: config, PlanOnly: true, ExpectNonEmptyPlan: true,
			ConfigPlanChecks: resource.ConfigPlanChecks{PostApplyPostRefresh: []plancheck.PlanCheck{check}},
		}
	}
	_ = resource.TestCase{Steps: []resource.TestStep{
		planOnly(`resource "terraform_data" "a" { input = "x" }`, baseline.Record()),
		planOnly(`resource "terraform_data" "a" { input = lower("X") }`, baseline.Parity(parity.Options{})),
	}}
}
