package runner_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/report"
)

// enginesText returns the engine's own plan for people. A scoped plan says the same about its objects.
func enginesText(w *enginetest.Workspace, s scenario.Scenario) string {
	args := []string{"plan", "-no-color", "-lock=false"}
	for name, value := range s.Vars {
		args = append(args, "-var="+name+"="+value)
	}
	for _, address := range s.Replace {
		args = append(args, "-replace="+address)
	}
	if s.Destroy {
		args = append(args, "-destroy")
	}
	if s.Expected[w.Engine].FullError != "" {
		for _, address := range s.Targets {
			args = append(args, "-target="+address)
		}
		for _, address := range s.Excludes {
			args = append(args, "-exclude="+address)
		}
	}
	text, _ := w.Try(args...) // one that fails shows no change, which the caller notices
	return string(text)
}

const outputsTitle = "Changes to Outputs"

var (
	enginesHeading   = regexp.MustCompile(`(?m)^ {1,2}# (\S.*?)(?: \(deposed object \w+\))? (?:will|must|has|is) |^(` + outputsTitle + `):`)
	enginesAttribute = regexp.MustCompile(`(?m)^ +[-+~] "?([\w-]+)"? +(?:=|\{$)`)
	ourHeading       = regexp.MustCompile(`(?m)^ *(?:[-+~./<=?]{1,3} )?(\S.*?)(?: \(deposed[^)]*\))? (?:will be|must be|has moved) |^(?:#### )?(` + outputsTitle + `) |^(?:#### )?(?:Cascade|Drift)`)
	bareMove         = regexp.MustCompile(`(?m)^  # \S.* has moved to (.*)$`)
	enginesSummary   = regexp.MustCompile(`(?m)^Plan: .* to destroy`)
)

// byHeading returns the text that follows each address, and the title of the outputs.
func byHeading(text string, heading *regexp.Regexp) map[string]string {
	parts := map[string]string{}
	matches := heading.FindAllStringIndex(text, -1)
	for i, match := range matches {
		end := len(text)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		groups := heading.FindStringSubmatch(text[match[0]:end])
		parts[groups[1]+groups[2]] += text[match[1]:end]
	}
	return parts
}

// assertReportShowsAll holds the text and the Markdown to each attribute that the engine marks as changing.
func assertReportShowsAll(t *testing.T, engines string, p *plan.Plan) {
	if _, actions, found := strings.Cut(engines, "will perform the following actions"); found {
		engines = actions // what comes before is drift
	}
	engines = bareMove.ReplaceAllString(engines, "  # $1 has moved ")
	var text, markdown strings.Builder
	require.NoError(t, report.Report{Plan: p}.WriteText(&text, report.TextOptions{}))
	require.NoError(t, report.Report{Plan: p}.WriteMarkdown(&markdown, report.MarkdownOptions{}))
	theirs := byHeading(engines, enginesHeading)
	for _, ours := range []string{text.String(), markdown.String()} {
		parts := byHeading(ours, ourHeading)
		for change := range p.Changes() {
			address := change.Address().String()
			if !change.Mutates() && change.Action() != plan.ReadData {
				continue
			}
			require.Contains(t, theirs, address, engines)
			require.Contains(t, parts, address, ours)
			for _, attribute := range enginesAttribute.FindAllStringSubmatch(theirs[address], -1) {
				assert.Regexp(t, `\b`+attribute[1]+`\b`, parts[address], "%s in\n%s", address, theirs[address])
			}
		}
		for output := range p.Outputs() {
			if output.Action().Mutates() {
				assert.Regexp(t, `\b`+output.Name()+`\b`, parts[outputsTitle])
			}
		}
	}
	enginesChanges := enginesHeading.FindAllString(strings.ReplaceAll(engines, outputsTitle, ""), -1)
	if coversAll := len(enginesChanges) == len(slices.Collect(p.Mutations())); coversAll {
		assert.Contains(t, text.String(), enginesSummary.FindString(engines))
	}
}
