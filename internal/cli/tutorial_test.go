package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fenced(page []byte, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	return blocks
}

func TestTheTutorialDoesWhatItSays(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	require.NoError(t, err)
	u := newOperator(t, fenced(page, "hcl")[0])
	setUp := func() string { return string(u.Run("state", "show", "terraform_data.setup")) }

	var setUps []string // after each apply
	for _, step := range strings.Split(strings.Join(fenced(page, "console"), ""), "$ ")[1:] {
		command, promised, _ := strings.Cut(step, "\n")
		printed := u.script(u.Dir, []string{"TF_CLI_ARGS=-no-color"}, command)
		for line := range strings.Lines(strings.ReplaceAll(promised, "...\n", "")) {
			assert.Contains(t, printed, line, command)
		}
		if strings.Contains(command, " apply ") {
			setUps = append(setUps, setUp())
		}
	}
	require.Len(t, setUps, 3)
	assert.Equal(t, setUps[0], setUps[1], "-target loses the replacement")
	assert.NotEqual(t, setUps[1], setUps[2], "tfclosure makes it")
}
