package hclsafe_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// The limits are checked a window at a time, and a window may end anywhere.
func TestBracketsInLongTextAreNotCode(t *testing.T) {
	text := strings.Repeat("((((((((, \n", 8_000)
	for name, src := range map[string]string{
		"comment":       "/*" + text + "*/\n",
		"line comments": strings.ReplaceAll("#"+text, "\n", "\n#") + "\n",
		"heredoc":       "a = <<E\n" + strings.ReplaceAll(text, " \n", "${f(1,\n2)}\n") + "E\n",
		"string":        `a = "` + strings.ReplaceAll(text, "\n", "") + "\"\n",
	} {
		_, err := hclsafe.Parse([]byte(src), "main.tf")
		assert.NoError(t, err, name)

		_, err = hclsafe.Parse([]byte(src+"b = "+strings.Repeat("(", 2000)), "main.tf")
		require.ErrorIs(t, err, diag.InputTooLarge, name)
		assert.Equal(t, strings.Count(src, "\n")+1, diag.From(err)[0].Range.Line, name)
	}
}
