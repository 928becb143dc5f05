package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExplainsAChain(t *testing.T) {
	var out strings.Builder
	require.NoError(t, explain(t.Context(), &out, os.DirFS("../../testdata/scenarios/chain-with-upstream-change"), "after",
		strings.NewReader(`{"version": 4}`), []string{"terraform_data.subnet"}))
	assert.Equal(t, `write terraform_data.subnet: it is targeted (main.tf:5)
read terraform_data.network: something in the scope depends on it: terraform_data.subnet (main.tf:6) -> terraform_data.network
load provider.terraform
`, out.String())
}
