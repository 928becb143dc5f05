package plan_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/target"
)

func text(t testing.TB, p *plan.Plan) []byte {
	var out bytes.Buffer
	_, err := p.WriteTo(&out)
	require.NoError(t, err)
	return out.Bytes()
}

func short(s fmt.Stringer) string { return strings.ReplaceAll(s.String(), "terraform_data.", "") }

// parents describes each step by its cause, its parent, and a ? if the link is not proven.
func parents(p *plan.Plan) (map[string]string, map[string]plan.Step) {
	found, steps := map[string]string{}, map[string]plan.Step{}
	for cascade := range p.Cascades() {
		for _, step := range cascade.Steps {
			line := string(step.Cause)
			if step.Depth > 0 {
				line += " " + short(step.Link.From) + map[bool]string{false: "?"}[step.Link.Proven]
			}
			found[short(step.Address)], steps[short(step.Address)] = line, step
		}
	}
	return found, steps
}

func TestCascadesOfRealPlans(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, plantest.Stack(t, "cascade"))
		w.Run("taint", "terraform_data.tainted")
		p := plantest.Parse(t, w.PlanJSON("-var=cidr=10.9.0.0/16", "-var=label=second", "-replace=terraform_data.requested"))
		want := map[string]string{
			"vpc": "configuration", "subnet[0]": "reference vpc", "subnet[1]": "reference vpc",
			"host[0]": "reference subnet[0]", "host[1]": "reference subnet[1]", "dns": "reference host[1]",
			"through_local": "reference vpc?", `through_each["a"]`: "reference vpc", "known_copy": "reference vpc",
			"triggered": "replace_triggered_by vpc?", "data.local_file.waiting": "depends_on vpc",
			"reader": "reference data.local_file.waiting", "module.net.gateway": "reference vpc",
			`module.app["x"].route`: "reference module.net.gateway", `module.app["x"].alarm`: `reference module.app["x"].route`,
			`module.app["y"].route`: "reference module.net.gateway", `module.app["y"].alarm`: `reference module.app["y"].route`,
			"edited": "configuration", "edited_too": "configuration", "tainted": "tainted",
			"requested": "requested", "follower": "reference requested", "tls_cert_request.dynamic": "reference requested?",
		}
		got, steps := parents(p)
		assert.Equal(t, want, got)
		assert.Equal(t, []plan.Attribute{{Path: plan.MustParsePath("triggers_replace"), Unknown: true}}, steps["subnet[0]"].Attributes)
		assert.Equal(t, []plan.Attribute{{Path: plan.MustParsePath("triggers_replace")}}, steps["known_copy"].Attributes)
		assert.Equal(t, "terraform_data.vpc.id", steps["subnet[0]"].Link.Reference)
		assert.Equal(t, "local.vpc", steps["through_local"].Link.Reference)
		assert.Equal(t, plan.CascadeSize{Root: target.MustParse("terraform_data.vpc"), Size: 15}, p.Summary().Cascades[0])

		cfg, err := tfconfig.Load(os.DirFS(w.Dir), ".", nil)
		require.NoError(t, err)
		want["through_local"], want["triggered"] = "reference vpc", "replace_triggered_by vpc"
		want["tls_cert_request.dynamic"] = "reference requested"
		got, steps = parents(p.WithGraph(cfg.Graph()))
		assert.Equal(t, want, got)
		assert.Equal(t, "through_local (main.tf:19) -> local.vpc (main.tf:18) -> vpc", short(steps["through_local"].Link.Edges))

		// Here the blast radius is exactly the blocks that the engine changes.
		radius, err := plan.BlastRadius(cfg.Graph(), target.MustParse("terraform_data.vpc"))
		require.NoError(t, err)
		wantRisks := map[string]plan.Risk{"output.dns": plan.RiskChange}
		for _, step := range slices.Collect(p.Cascades())[0].Steps[1:] {
			wantRisks[short(step.Address.Block())] = plan.RiskChange
		}
		wantRisks["triggered"], wantRisks["data.local_file.waiting"] = plan.RiskTriggered, plan.RiskDeferredRead
		risks := map[string]plan.Risk{}
		for impact := range radius {
			risks[short(impact.Block)] = impact.Risk
		}
		assert.Equal(t, wantRisks, risks)
		_, err = plan.BlastRadius(cfg.Graph(), target.MustParse("terraform_data.missing"))
		assert.ErrorIs(t, err, diag.Usage)
	})
}

func TestPlantedSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, plantest.Stack(t, "secrets"))
		w.Run("init")
		first := plantest.Parse(t, w.PlanJSON())
		w.Run("apply", "-auto-approve")
		require.NoError(t, os.Remove(w.Path("drifts.txt")))
		second := plantest.Parse(t, w.PlanJSON("-var=password=PLANTED-second"))
		generated, _ := second.Change(target.Object{Address: target.MustParse("random_password.generated")})
		result, _ := generated.After().Attr("result").Cty()
		result, _ = result.Unmark()
		drift := slices.Collect(second.ExplainDrift())
		require.NotEmpty(t, drift)
		assert.Contains(t, drift, plan.Drifted{Object: target.Object{Address: target.MustParse("local_file.drifts")}, Action: plan.Delete, Relevant: true})

		secrets := []string{"PLANTED", "q7z", "918273645546", result.AsString(), base64.RawStdEncoding.EncodeToString([]byte("PLANTED-"))[:10]}
		for _, secret := range secrets {
			require.Contains(t, string(text(t, second)), secret)
		}
		for _, p := range []*plan.Plan{first, second, plantest.Parse(t, w.PlanJSON("-destroy"))} {
			redacted, err := p.Redact()
			require.NoError(t, err)
			out := bytes.NewBuffer(text(t, redacted))
			assert.Contains(t, out.String(), `"region":"ordinary-region"`)
			assert.Contains(t, out.String(), "postgres://app:(sensitive value)@ordinary-host/db")
			assert.Equal(t, p.Summary().Changes, redacted.Summary().Changes)
			_, err = redacted.TerraformJSON()
			require.NoError(t, err)

			shown := report.Report{Plan: p, Previous: first, Parity: new(parity.Compare(first, p, nil))}
			shown.Policy = new((&policy.Policy{Default: policy.Deny}).Evaluate(p))
			require.NoError(t, shown.WriteJSON(out))
			require.NoError(t, shown.WriteSARIF(out, report.SARIFOptions{}))
			for _, verbose := range []bool{false, true} {
				require.NoError(t, shown.WriteText(out, report.TextOptions{Verbose: verbose}))
				require.NoError(t, shown.WriteMarkdown(out, report.MarkdownOptions{Verbose: verbose}))
			}
			for _, secret := range secrets {
				if at := strings.Index(out.String(), secret); at >= 0 {
					t.Errorf("%s is left after %s", secret, out.String()[max(at-200, 0):at])
				}
			}
		}
	})
}

func TestActionsOfRealPlans(t *testing.T) {
	t.Parallel()
	const kept = `
resource "terraform_data" "same" {}
resource "terraform_data" "clock" { input = timestamp() }
`
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.Applied(t, engine, enginetest.Files{"main.tf": kept + `
resource "terraform_data" "old" {}
resource "terraform_data" "gone" {}
resource "terraform_data" "forgotten" {}
resource "terraform_data" "first" { triggers_replace = 1 }
resource "terraform_data" "last" { triggers_replace = 1 }`})
		w.Write(enginetest.Files{"main.tf": kept + `
resource "terraform_data" "new" {}
resource "terraform_data" "added" { input = 12345678901234567890123 }
resource "terraform_data" "adopted" {}
resource "terraform_data" "first" {
  triggers_replace = 2
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "last" { triggers_replace = 2 }
moved {
  from = terraform_data.old
  to   = terraform_data.new
}
import {
  to = terraform_data.adopted
  id = "x"
}
removed {
  from = terraform_data.forgotten
  lifecycle { destroy = false }
}`})
		w.Run("plan", "-out=saved")
		_, err := plan.Parse(w.Read("saved"))
		assert.ErrorIs(t, err, diag.BinaryPlan)
		for name, input := range map[string][]byte{
			"human-readable": w.Run("show", "saved"), "event stream": w.Run("plan", "-json"),
			"a state file": w.Read("terraform.tfstate"), "a state, which": w.Run("show", "-json"),
		} {
			_, err = plan.Parse(input)
			assert.ErrorIs(t, err, diag.NotAPlan)
			assert.ErrorContains(t, err, name)
		}

		p := plantest.Parse(t, w.Run("show", "-json", "saved"))
		got := map[string]string{}
		for c := range p.Mutations() {
			previous, _ := c.PreviousAddress()
			got[short(c.Address())] = fmt.Sprint(c.Action(), " ", short(previous), " ", c.Importing())
		}
		assert.Equal(t, map[string]string{
			"new": "no-op old false", "added": "create  false", "adopted": "no-op  true", "gone": "delete  false", "clock": "update  false",
			"forgotten": "forget  false", "first": "create-then-delete  false", "last": "delete-then-create  false",
		}, got)
		added, _ := p.Change(target.Object{Address: target.MustParse("terraform_data.added")})
		assert.Equal(t, "12345678901234567890123", added.After().Attr("input").String())

		w.Run("apply", "saved")
		again := slices.Collect(plan.PerpetualDiffs(p, plantest.Parse(t, w.PlanJSON())))
		require.NotEmpty(t, again)
		assert.Equal(t, "clock input always-unknown", fmt.Sprint(short(again[0].Address), " ", again[0].Path, " ", again[0].Suspect))

		w.Write(enginetest.Files{"fails.tf": `resource "terraform_data" "fails" {
  lifecycle {
    precondition {
      condition     = terraform_data.same.id == ""
      error_message = "No."
    }
  }
}`})
		_, err = w.Try("plan", "-out=errored")
		require.Error(t, err)
		errored := plantest.Parse(t, w.Run("show", "-json", "errored"))
		assert.True(t, errored.Errored())
		assert.False(t, errored.IsNoOp())
		checks := slices.Collect(errored.Checks())
		require.Len(t, checks, 1)
		assert.Equal(t, "terraform_data.fails: fail", checks[0].String())
	})
}
