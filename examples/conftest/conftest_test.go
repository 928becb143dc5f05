package conftest_test

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/report"
)

func TestPolicyInConftest(t *testing.T) {
	conftest := enginetest.Need(t, "conftest")
	for _, test := range []struct {
		plan   *plan.Plan
		passes bool
		says   string
	}{
		{plantest.Parse(t, plantest.File(t, "shop.json")), false, "(?s)network changes 2 more resources.*database must not be destroyed"},
		{plantest.Of(t, plantest.Changes(plantest.Entry("a.database", "update"))), true, "0 failures"},
		{plantest.Of(t, plantest.Changes(plantest.Entry("a.b", "explode"))), false, "a.b has an unknown action"},
		{plantest.Of(t, `"errored":true`), false, "the plan is errored"},
		{nil, false, "not the analysis of a plan"},
	} {
		var analysis bytes.Buffer
		require.NoError(t, report.Report{Plan: test.plan}.WriteJSON(&analysis))
		cmd := exec.Command(conftest, "test", "--no-color", "--policy", "policy", "-")
		cmd.Stdin = &analysis
		out, err := cmd.CombinedOutput()
		assert.Equal(t, test.passes, err == nil, "%s", out)
		assert.Regexp(t, test.says, string(out))
	}
}
