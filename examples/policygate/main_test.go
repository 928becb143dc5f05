package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/testing/plantest"
)

func TestGate(t *testing.T) {
	shop := string(plantest.File(t, "shop.json"))
	database := func(property string) string {
		return `{"format_version":"1.2",` + plantest.Changes(plantest.Entry("aws_db_instance.a", "create", property)) + `}`
	}
	for _, test := range []struct {
		input             string
		approvals, status int
		says              string
	}{
		{shop, 1, 3, "has 1 of 2 approvals"},
		{shop, 2, 0, "may be applied"},
		{database(`"after":{"publicly_accessible":false}`), 0, 0, "may be applied"},
		{database(`"after":{"publicly_accessible":true}`), 9, 3, "is true"},
		{database(`"after_unknown":{"publicly_accessible":true}`), 9, 3, "known after apply"},
		{"", 9, 1, "empty"},
	} {
		var out strings.Builder
		assert.Equal(t, test.status, gate(strings.NewReader(test.input), &out, test.approvals))
		assert.Contains(t, out.String(), test.says)
	}
}
