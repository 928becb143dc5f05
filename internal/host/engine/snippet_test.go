package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSourceLineShowsNoLikelySecret(t *testing.T) {
	for code, want := range map[string]string{
		`  condition = each.value != "x"`: `condition = each.value != "x"`,
		`password = var.password`:         `password = var.password`,
		`master_password = "hush"`:        `master_password = (sensitive value)`,
		`env = { API_KEY = "hush" }`:      `env = { API_KEY = (sensitive value)`,
		`default = ["hush"]`:              `default = (sensitive value)`,
		`"token": "hush",`:                `"token": (sensitive value)`,
		`input = sensitive("hush")`:       `input = sensitive((sensitive value)`,
	} {
		assert.Equal(t, want, snippet{Code: "before\n" + code, StartLine: 4}.sourceLine("main.tf", 5))
	}
	assert.Empty(t, snippet{Code: `x = "hush"`, StartLine: 1}.sourceLine("prod.tfvars", 1))
}

func TestAFileThatDoesNotParseIsNotQuoted(t *testing.T) {
	for said, want := range map[string]string{
		"Error: Invalid\n\n  on a.tfvars line 9:\n   9: pw = \"hush\n  10: hush\"\n\nWhy.": "Error: Invalid\n\n  on a.tfvars line 9:\n\nWhy.",
		`"hush" is not a valid JSON keyword.`:                                              `(sensitive value) is not a valid JSON keyword.`,
		"The server said:\n403: forbidden":                                                 "The server said:\n403: forbidden",
	} {
		assert.Equal(t, want, withoutSource(said))
	}
}
