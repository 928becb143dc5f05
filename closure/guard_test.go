package closure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func guardedSpec() *closure.Spec {
	return &closure.Spec{Write: target.NewSet(target.MustParse("t.a")), Excluded: target.NewSet(target.MustParse("t.a[1]"))}
}

func TestGuardPlan(t *testing.T) {
	for change, surprise := range map[string]string{
		`"address":"t.a[0]","change":{"actions":["delete","create"]}`:                "",
		`"address":"t.b","change":{"actions":["no-op"]}`:                             "",
		`"address":"data.t.b","mode":"data","change":{"actions":["read"]}`:           "",
		`"address":"t.a[1]","change":{"actions":["update"]}`:                         "t.a[1]",
		`"address":"t.ab","change":{"actions":["forget"]}`:                           "t.ab",
		`"address":"t.b","change":{"actions":["not-yet-invented"]}`:                  "t.b",
		`"address":"t.b","deposed":"00000001","change":{"actions":["delete"]}`:       "t.b",
		`"address":"t.b","change":{"actions":["no-op"],"importing":{"id":"x"}}`:      "t.b",
		`"address":"t.a[0]","previous_address":"t.b","change":{"actions":["no-op"]}`: "t.b",
	} {
		p, err := plan.Parse([]byte(`{"format_version":"1.2","planned_values":{},"resource_changes":[{` + change + `}]}`))
		require.NoError(t, err)
		if err := guardedSpec().GuardPlan(p); surprise == "" {
			assert.NoError(t, err, change)
		} else if assert.ErrorIs(t, err, diag.SurpriseWrite, change) {
			assert.ErrorContains(t, err, "write set: "+surprise)
		}
	}
}
