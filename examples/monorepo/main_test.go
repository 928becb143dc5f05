package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestPlansOnlyTheAffectedRoot(t *testing.T) {
	const root = "terraform {\nbackend \"local\" {}\n}\nresource \"terraform_data\" \"same\" {}\nresource \"terraform_data\" \"edited\" { input = 1 }"
	w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": root, "../other/main.tf": root})
	w.Commit()
	w.Write(enginetest.Files{"main.tf": strings.Replace(root, "1", "2", 1)})
	t.Chdir(filepath.Dir(w.Dir))

	var out strings.Builder
	require.NoError(t, check(t.Context(), &out, "HEAD"))
	assert.Contains(t, out.String(), "1 of 2 roots")
	assert.Contains(t, out.String(), "### Plan of `root`")
	assert.Contains(t, out.String(), "0 to add, 1 to change, 0 to destroy")
	assert.NotContains(t, out.String(), "terraform_data.same")
}
