package runner_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
)

// What the log says when the relay is used, and when it is not.
const (
	relayStarted  = "The relay has started"
	relayDeclined = "The engine starts the providers itself: "
)

func planLogged(t testing.TB, w *enginetest.Workspace, options runner.Options, request runner.Request) (*runner.Result, string, error) {
	t.Helper()
	var log strings.Builder
	options.Progress = func(event runner.Event) { log.WriteString(event.Message + "\n") }
	result, err := planWith(t, w, options, request)
	return result, log.String(), err
}

// stableJSON is the engine's JSON without what differs between any two runs.
func stableJSON(t testing.TB, p *plan.Plan) string {
	t.Helper()
	var text bytes.Buffer
	_, err := p.WriteTo(&text)
	require.NoError(t, err)
	stable, err := json.MarshalIndent(inFixedOrder(t, "", bytes.ReplaceAll(text.Bytes(), []byte(p.Timestamp()), nil)), "", " ")
	require.NoError(t, err)
	return string(stable)
}

// inFixedOrder sorts the lists that an engine writes in any order, within the value of a field.
func inFixedOrder(t testing.TB, field string, value json.RawMessage) json.RawMessage {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	var err error
	switch value = bytes.TrimSpace(value); value[0] {
	case '{':
		require.NoError(t, json.Unmarshal(value, &object))
		for name, member := range object {
			object[name] = inFixedOrder(t, name, member)
		}
		value, err = json.Marshal(object)
	case '[':
		require.NoError(t, json.Unmarshal(value, &list))
		for i, element := range list {
			list[i] = inFixedOrder(t, "", element)
		}
		if slices.Contains([]string{"relevant_attributes", "checks", "instances", "child_modules"}, field) {
			slices.SortFunc(list, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
		}
		value, err = json.Marshal(list)
	}
	require.NoError(t, err)
	return value
}

// withSortedDetails sorts the lines of each detail, since Terraform lists what it forgets in any order.
func withSortedDetails(diagnostics []diag.Diagnostic) []diag.Diagnostic {
	sorted := slices.Clone(diagnostics)
	for i, d := range sorted {
		sorted[i].Detail = strings.Join(slices.Sorted(strings.SplitSeq(d.Detail, "\n")), "\n")
	}
	return sorted
}

// assertRelayChangesNothing plans a request with the relay and without. It reports whether a provider made a plan through the relay.
func assertRelayChangesNothing(t testing.TB, w *enginetest.Workspace, env []string, request runner.Request) (relayed bool) {
	t.Helper()
	if runtime.GOOS != "linux" {
		return false
	}
	with, log, errWith := planLogged(t, w, runner.Options{Env: env}, request)
	without, plainLog, errWithout := planLogged(t, w, runner.Options{Env: env, NoRelay: true}, request)
	assert.NotContains(t, plainLog, relayStarted)
	if errWithout != nil {
		assert.ErrorIs(t, errWith, diag.From(errWithout)[0].Code)
		return false
	}
	require.NoError(t, errWith)
	assert.NotContains(t, log, relayDeclined)
	assert.Equal(t, stableJSON(t, without.Plan), stableJSON(t, with.Plan))
	assert.ElementsMatch(t, withSortedDetails(without.Diagnostics), withSortedDetails(with.Diagnostics))
	return strings.Contains(log, relayStarted)
}

var oddResource = regexp.MustCompile(`(?m)^resource "probe_data" "\w*[13579]\w*" \{$`)

// onProbe moves a workspace from the built-in provider to the probe, and half of its root resources to an alias.
func onProbe(files enginetest.Files) enginetest.Files {
	moved := enginetest.Files{}
	for name, text := range files {
		moved[name] = strings.ReplaceAll(text, "terraform_data", "probe_data")
		if strings.HasSuffix(name, "main.tf") {
			moved[name] += probe.Required
		}
	}
	moved["main.tf"] = oddResource.ReplaceAllString(moved["main.tf"], "$0\n  provider = probe.odd") + `
provider "probe" { region = "even" }
provider "probe" {
  alias  = "odd"
  region = "odd"
}
`
	return moved
}

// TFCLOSURE_TEST_SEEDS=FROM-TO runs other seeds.
func TestRelayOnRandomWorkspaces(t *testing.T) {
	needRelay(t)
	from, to := 0, 3
	if seeds := os.Getenv("TFCLOSURE_TEST_SEEDS"); seeds != "" {
		_, err := fmt.Sscanf(seeds, "%d-%d", &from, &to)
		require.NoError(t, err)
	}
	var tried, relayed atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d of %d plans went through the relay", relayed.Load(), tried.Load())
		assert.GreaterOrEqual(t, relayed.Load(), tried.Load()/2)
	})
	for seed := from; seed <= to; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := randomws.Generate(uint64(seed)).WithoutProviders()
			w := enginetest.New(t, []string{"terraform", "tofu"}[seed%2], onProbe(c.Before()))
			tried.Add(1)
			env := probe.Install(w).Env()
			w.Run("get")
			if out, err := w.Try("apply", "-auto-approve", "-no-color"); err != nil {
				t.Skipf("the engine refuses the workspace: %s", out)
			}
			w.Write(onProbe(c.After()))
			w.Run("get")
			full, err := tryPlan(w)
			if err != nil {
				t.Skipf("the engine refuses the edit: %v", err)
			}
			if assertRelayChangesNothing(t, w, env, *chooseRequest(uint64(seed), full)) {
				relayed.Add(1)
			}
		})
	}
}
