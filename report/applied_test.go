package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/state"
)

func TestAppliedOutputsHideTheSecretsThatTheApplyHasMade(t *testing.T) {
	const isNew = `{"actions":["create"],"after_unknown":true}`
	p := plantest.Of(t, plantest.Changes(plantest.Entry("module.m.a.b[1]", "create", `"after_sensitive":{"key":true}`)),
		`"output_changes":{"url":`+isNew+`,"marked":`+isNew+`,"gone":{"actions":["delete"],"before":1}}`)
	applied, err := state.Parse([]byte(`{"version":4,"serial":1,"lineage":"l",
		"outputs":{"url":{"value":"x/hush-planned/hush-recorded/open"},"marked":{"value":"hush-output","sensitive":true}},
		"resources":[{"module":"module.m","mode":"managed","type":"a","name":"b","provider":"provider[\"a\"]","instances":[
			{"index_key":1,"attributes":{"key":"hush-planned","list":["open","hush-recorded"]},
			"sensitive_attributes":[[{"type":"get_attr","value":"list"},{"type":"index","value":{"value":1,"type":"number"}}]]}]}]}`))
	require.NoError(t, err)

	forms := render(t, report.Report{Plan: p, Applied: applied})
	assert.NotContains(t, forms.all(), "hush")
	assert.Contains(t, forms.text, "Outputs that have changed (2)")
	assert.Contains(t, forms.text, `url = "x/(sensitive value)/(sensitive value)/open"`)
}
