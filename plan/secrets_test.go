package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
)

func redactedText(t *testing.T, p *plan.Plan) string {
	t.Helper()
	redacted, err := p.Redact()
	require.NoError(t, err)
	return string(text(t, redacted))
}

func TestASecretOfSeveralLinesIsHiddenLineByLine(t *testing.T) {
	p := plantest.Parse(t, []byte(`{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":["create"],
		"after":{"input":"-----BEGIN KEY-----\nfirst-line\nsecond-line\n"},"after_sensitive":{"input":true}}}]}`))
	assert.Equal(t, "a.b (local-exec): "+plan.RedactedText, p.RedactText("a.b (local-exec): second-line"))
}

func TestASecretIsHiddenInADocumentThatWasEncodedAnew(t *testing.T) {
	p := plantest.Parse(t, []byte(`{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":["delete"],
		"before":{"doc":"\"token\": \"old-token\"\n\"motto\": \"old words\"\n","echo":"{\"motto\":\"old words\",\"token\":\"old-token\"}"},
		"before_sensitive":{"doc":true}}}]}`))
	redacted := redactedText(t, p)
	assert.NotContains(t, redacted, "old")
	assert.Contains(t, redacted, `{\"motto\":\"(sensitive value)\",\"token\":\"(sensitive value)\"}`)
}

func TestTheFirstMasksAreNotTrustedToBeComplete(t *testing.T) {
	p := plantest.Parse(t, []byte(`{"format_version":"0.1","terraform_version":"0.15.0","resource_changes":[{"address":"a.b",
		"change":{"actions":["update"],"before":{"password":"pw1","size":"small"},"after":{"password":"pw2"},"before_sensitive":{},"after_sensitive":{}}}]}`))
	redacted := redactedText(t, p)
	assert.NotRegexp(t, "pw1|pw2", redacted)
	assert.Contains(t, redacted, "small")
	for change := range p.Changes() {
		assert.NotRegexp(t, "pw1|pw2", change.Before().String()+change.After().String())
	}
}

func TestDriftWithoutAnAddressIsReadAndRedacted(t *testing.T) {
	p := plantest.Parse(t, []byte(`{"format_version":"0.1","terraform_version":"1.0.0","resource_changes":[],"resource_drift":[
		{"mode":"managed","type":"a","name":"b","change":{"actions":["update"],"before":{"pin":"pw1"},"before_sensitive":{"pin":true}}},
		{"module_address":"module.m[0]","mode":"managed","type":"a","name":"b","index":"k","change":{"actions":["delete"]}},
		{"mode":"data","type":"a","name":"b","index":2,"change":{"actions":["delete"]}}]}`))
	var addresses []string
	for _, change := range slices.Collect(p.Drift()) {
		addresses = append(addresses, change.Address().String())
	}
	assert.Equal(t, []string{"a.b", `module.m[0].a.b["k"]`, "data.a.b[2]"}, addresses)
	assert.NotContains(t, redactedText(t, p), "pw1")
}
