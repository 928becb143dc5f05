package runner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

var applyRandom = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"deposed": ?"\w+"|"serial": ?\d+`)

// applyComparable returns a state without what differs from one apply to the next. What was there before stays.
func applyComparable(t *testing.T, text, before []byte) string {
	text = applyRandom.ReplaceAllFunc(text, func(match []byte) []byte {
		if name, _, isField := strings.Cut(string(match), ":"); isField {
			return []byte(name + ": null")
		} else if strings.Contains(string(before), name) {
			return match
		}
		return []byte("new")
	})
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &fields))
	var checks []struct {
		Kind    string `json:"object_kind"`
		Address string `json:"config_addr"`
		Status  string
		Objects []map[string]string
	}
	require.NoError(t, json.Unmarshal(fields["check_results"], &checks))
	var lines []string // the engines write them in no order
	for _, check := range checks {
		lines = append(lines, fmt.Sprint(check.Kind, check.Address, check.Status))
		for _, object := range check.Objects {
			lines = append(lines, fmt.Sprint(check.Address, object))
		}
	}
	slices.Sort(lines)
	fields["check_results"], _ = json.Marshal(lines)
	text, err := json.MarshalIndent(fields, "", " ")
	require.NoError(t, err)
	return string(text)
}

func TestCommitLeavesWhatTheEngineWould(t *testing.T) {
	t.Parallel()
	condition := "lifecycle {\n postcondition {\n condition = self.id != \"\"\n error_message = \"no id\"\n }\n }"
	bystander := applyData("bystander", condition) + `output "bystander" { value = terraform_data.bystander.id }` + "\n"
	replaced := func(version string) string {
		return applyData("replaced", "triggers_replace = "+version, "lifecycle { create_before_destroy = true }",
			applyRuns("test ! -e stuck"))
	}
	before := bystander + applyData("old", condition) + applyData("forgotten") + applyData("deleted") + replaced("1") +
		applyData("user", "input = terraform_data.old.id", "depends_on = [terraform_data.forgotten, terraform_data.deleted]") +
		applyData("counted", "count = 3") + `
		output "changed" { value = length(terraform_data.counted) }
		output "dropped" { value = terraform_data.deleted.id }
	`
	after := bystander + applyData("new", condition) + applyData("imported") + replaced("2") +
		applyData("user", "input = terraform_data.new.id", "depends_on = [terraform_data.imported]") + applyData("counted", "count = 2", condition) + `
		output "changed" { value = length(terraform_data.counted) }
		output "added" {
		  value     = terraform_data.imported.id
		  sensitive = true
		}
		moved {
		  from = terraform_data.old
		  to   = terraform_data.new
		}
		import {
		  to = terraform_data.imported
		  id = "from-outside"
		}
		removed {
		  from = terraform_data.forgotten
		  lifecycle { destroy = false }
		}
	`
	targeted := applyTo("terraform_data.user", "terraform_data.forgotten", "terraform_data.deleted", "terraform_data.replaced", "terraform_data.counted")
	destroy := applyTo()
	destroy.Destroy = true

	enginetest.Each(t, func(t *testing.T, engine string) {
		start := applyRigAfter(t, engine, before, after).Read("terraform.tfstate")
		for name, test := range map[string]struct {
			config  string
			request runner.Request
			native  []string
			stuck   bool
		}{
			"full": {config: after, request: applyTo()},
			// Nothing selects an output that is no longer declared, so here it stays.
			"targeted": {config: after + `output "dropped" { value = "` + applyOutput(t, start, "dropped") + `" }`, request: targeted},
			"deposed":  {config: strings.Replace(before, replaced("1"), replaced("2"), 1), request: applyTo("terraform_data.replaced"), stuck: true},
			"destroy":  {config: before, request: destroy, native: []string{"-destroy"}},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				files := enginetest.Files{"main.tf": test.config, "terraform.tfstate": string(start)}
				if test.stuck {
					files["stuck"] = ""
				}
				native, rig := enginetest.New(t, engine, files), applyRigOn(t, enginetest.New(t, engine, files))
				out, err := native.Try(append([]string{"apply", "-auto-approve"}, test.native...)...)
				require.Equal(t, test.stuck, err != nil, "%s", out)
				result, err := rig.runner().Apply(t.Context(), test.request, applyConfirmed)
				require.Equal(t, test.stuck, err != nil, err)
				require.True(t, result.Committed, err)
				assert.Equal(t, applyComparable(t, native.Read("terraform.tfstate"), start), applyComparable(t, rig.Read("terraform.tfstate"), start))
				assert.Equal(t, start, rig.Read("terraform.tfstate.backup"))
				if test.stuck {
					require.Contains(t, string(rig.Read("terraform.tfstate")), `"deposed"`)
					require.NoError(t, os.Remove(rig.Path("stuck")))
					rig.apply(test.request)
					rig.settled()
				}
			})
		}
	})
}

func applyOutput(t *testing.T, text []byte, name string) string {
	var decoded struct {
		Outputs map[string]struct{ Value json.RawMessage }
	}
	require.NoError(t, json.Unmarshal(text, &decoded))
	return strings.Trim(string(decoded.Outputs[name].Value), `"`)
}

func TestPlainApplyThatWaitsForTheLockGetsIt(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigAfter(t, engine, applyData("old"), applyData("old")+applyData("ours", applyMade)+applyData("theirs", applyMade))
		rig.options.Holder = "a colleague"
		plain := rig.Command("apply", "-auto-approve", "-no-color", "-lock-timeout=1m")
		log, err := os.Create(rig.Path("plain.log"))
		require.NoError(t, err)
		defer log.Close()
		plain.Stdout, plain.Stderr = log, log
		_, err = rig.runnerAt(runner.Applying, func() {
			out, err := rig.Try("apply", "-auto-approve", "-no-color")
			require.Error(t, err)
			assert.Regexp(t, `Who: +a colleague`, string(out))
			require.NoError(t, plain.Start())
			rig.awaitText("plain.log", "Acquiring state lock")
		}).Apply(t.Context(), applyTo("terraform_data.ours"), applyConfirmed)
		require.NoError(t, err)
		require.NoError(t, plain.Wait())
		rig.holdsAllThatWasMade(2)
		rig.settled()
	})
}

func TestOutputsAreRightAfterAppliesThatOverlap(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, applyData("node", "count = 3")+`
			output "all" { value = length(compact(terraform_data.node[*].id)) }
			output "last" { value = terraform_data.node[2].id }`)
		_, err := rig.runnerAt(runner.Applying, func() { rig.apply(applyTo("terraform_data.node[1]")) }).
			Apply(t.Context(), applyTo("terraform_data.node[0]"), applyConfirmed)
		require.NoError(t, err)
		assert.Equal(t, "2", applyOutput(t, rig.Read("terraform.tfstate"), "all"))
	})
}

func TestAnApplyDoesNotTakeItsOwnProgressForAnother(t *testing.T) {
	t.Parallel()
	config := applyData("node", "count = 2") + `output "first" { value = terraform_data.node[0].id }` + "\n"
	rig := applyRigAfter(t, "terraform", config, config+
		applyData("quick", "input = terraform_data.node[0].id")+applyData("slow", "input = terraform_data.quick.id", applyPauses("slow")))
	overlapped := false
	rig.options.Progress = func(event runner.Event) { overlapped = overlapped || strings.Contains(event.Message, "overlapped") }
	r, err := runner.New(t.Context(), rig.options)
	require.NoError(t, err)
	wait := applyInBackground(t, r, applyTo("terraform_data.slow"), applyConfirmed)
	rig.awaitText("terraform.tfstate", "quick")
	rig.touch("slow.go")
	_, err = wait()
	require.NoError(t, err)
	assert.False(t, overlapped)
}

func TestAnOverlapLeavesAloneAnOutputThatReadsNoObject(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("node", "count = 2"))
	request := applyTo("terraform_data.node[0]")
	rig.Write(enginetest.Files{"fixed.tf": `output "also" { value = 2 }`})
	request.Files = []string{"fixed.tf"}
	result, err := rig.runnerAt(runner.Applying, func() { rig.apply(applyTo("terraform_data.node[1]")) }).Apply(t.Context(), request, applyConfirmed)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(result.Diagnostics), "stale")
	assert.Equal(t, "2", applyOutput(t, rig.Read("terraform.tfstate"), "also"))
}
