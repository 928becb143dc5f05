package main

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
		words := strings.Fields(command)
		var printed string
		if words[0] == "terraform" {
			printed = string(u.Run(append(words[1:], "-no-color")...))
		} else {
			cmd, stdout := u.process(append(words[1:], "--json=false")...)
			require.NoError(t, cmd.Run(), command)
			printed = stdout.String()
		}
		for line := range strings.Lines(strings.ReplaceAll(promised, "...\n", "")) {
			assert.Contains(t, printed, line, command)
		}
		if words[1] == "apply" {
			setUps = append(setUps, setUp())
		}
	}
	require.Len(t, setUps, 3)
	assert.Equal(t, setUps[0], setUps[1], "-target loses the replacement")
	assert.NotEqual(t, setUps[1], setUps[2], "tfclosure makes it")
}
