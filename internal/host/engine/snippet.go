package engine

import (
	"regexp"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
)

// snippet is what an engine shows of the place that a diagnostic is about.
// The engine leaves sensitive values out of Values, but not literals out of Code.
type snippet struct {
	Code      string
	StartLine int `json:"start_line"`
	Values    []struct{ Traversal, Statement string }
}

var (
	configurationFile = regexp.MustCompile(`\.(tf|tofu)(\.json)?$`)
	// Without a plan, only a name can tell that a literal is a secret.
	credentialLiteral = regexp.MustCompile(
		`(?i)((?:` + scrub.CredentialPattern() + `|_key\b|_wo\b|\bdefault\b)\w*"?\s*(?:=|:)\s*|\bsensitive\(\s*)["\d\[{].*`)
)

// sourceLine returns one line of the code, unless that may hold much more than the fault.
func (s snippet) sourceLine(file string, line int) string {
	const maxLength = 400 // generated JSON has a whole file on one line
	lines := strings.Split(s.Code, "\n")
	i := line - s.StartLine
	if !configurationFile.MatchString(file) || i < 0 || i >= len(lines) || len(lines[i]) > maxLength {
		return ""
	}
	return credentialLiteral.ReplaceAllString(strings.TrimSpace(lines[i]), "${1}"+scrub.Placeholder)
}

func (s snippet) values() (statements []string) {
	for _, value := range s.Values {
		statements = append(statements, value.Traversal+" "+value.Statement)
	}
	return statements
}

var (
	// printedSource is a place, and the numbered lines under it, as a command without -json prints them.
	printedSource = regexp.MustCompile(`(?m)^( *on .* line \d+.*:)(?:\n *\d+:.*)+`)
	strayWord     = regexp.MustCompile(`"[^"\n]*"( is not a valid (?:JSON|template control) keyword)`)
)

// withoutSource drops what an engine quotes from a file. If that is a variable
// file that does not parse, its secrets have no value by which to find them.
func withoutSource(text string) string {
	text = printedSource.ReplaceAllString(text, "${1}")
	return strayWord.ReplaceAllString(text, scrub.Placeholder+"${1}")
}
