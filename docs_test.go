package tfclosure_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// matches returns the first group of each match in the files that a glob names, by file.
func matches(t *testing.T, glob, pattern string) map[string][]string {
	names, err := filepath.Glob(glob)
	require.NoError(t, err)
	found := map[string][]string{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			found[name] = append(found[name], string(match[1]))
		}
	}
	require.NotEmpty(t, found, glob)
	return found
}

func TestEveryDiagnosticCodeIsDocumented(t *testing.T) {
	page := filepath.Join("docs", "diagnostics.md")
	documented := matches(t, page, "`([a-z-]+)`")[page]
	for _, codes := range matches(t, "diag/codes*.go", `Code = "(.+?)"`) {
		assert.Subset(t, documented, codes)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for _, glob := range []string{"*.md", "docs/*.md"} {
		for page, links := range matches(t, glob, `\]\(([^):#]+)[#)]`) {
			for _, link := range links {
				_, err := os.Stat(filepath.Join(filepath.Dir(page), link))
				assert.NoError(t, err, page)
			}
		}
	}
}
