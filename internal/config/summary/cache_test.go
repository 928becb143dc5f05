package summary

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// A user's cache outlives an upgrade, so what a summary holds must not change under one format.
// Saved plans fingerprint the same digests: a change makes them stale.
func TestSummaryFormatFollowsTheSummaries(t *testing.T) {
	hash := sha256.New()
	for _, scenario := range []string{
		"check-blocks", "directory-listing-and-optional-files", "files-read-by-path-and-parent-module-source", "import-blocks-inside-and-outside-target",
		"iterator-names-shadow-resource-types", "json-configuration", "provider-alias-references-resource", "sensitive-values", "terraform-action-trigger",
	} {
		names, err := filepath.Glob("../../../testdata/scenarios/" + scenario + "/after/*.tf*")
		require.NoError(t, err)
		for _, name := range names {
			src, err := os.ReadFile(name)
			require.NoError(t, err)
			decls, err := Of(&syntax.File{Name: name, Src: src})
			require.NoError(t, err)
			encoded := encodeSummary("key", decls)
			decoded, ok := decodeSummary("key", encoded)
			require.True(t, ok)
			require.Equal(t, encoded, encodeSummary("key", decoded))
			hash.Write(encoded)
		}
	}
	assert.Equal(t, "9 b9b7e0e5bc88b248", fmt.Sprintf("%s %.8x", summaryFormat, hash.Sum(nil)), "raise summaryFormat, then record the new hash")
}
