package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// silencer knows the warnings that the user cannot act on, or has chosen to ignore.
type silencer struct {
	files     map[string]*syntax.File
	installed map[string]bool
	ignored   map[string]map[int][]string // codes by file and line, once a file has been read
}

func newSilencer(tree *config.Tree) silencer {
	s := silencer{files: map[string]*syntax.File{}, installed: map[string]bool{}, ignored: map[string]map[int][]string{}}
	for _, call := range tree.Calls {
		for _, file := range call.Module.Files {
			s.files[file.Name] = file
			s.installed[file.Name] = !call.Local
		}
	}
	return s
}

func (s silencer) silences(d diag.Diagnostic) bool {
	file := s.files[d.Range.File]
	if d.Severity == diag.Error || file == nil {
		return false
	}
	// These two are about the user's own state or replacement, wherever the resource is declared.
	isAboutStyle := d.Code != diag.ProtectedInBlastRadius && d.Code != diag.RecordedCycle
	if isAboutStyle && s.installed[file.Name] {
		return true
	}
	if s.ignored[file.Name] == nil {
		s.ignored[file.Name] = ignoredCodes(file)
	}
	return slices.Contains(s.ignored[file.Name][d.Range.Line], string(d.Code))
}

var ignoreComment = regexp.MustCompile(`tfclosure:ignore[ \t]+([a-z-]+(?:[ \t]*,[ \t]*[a-z-]+)*)`)

// ignoredCodes reads a file's comments. One that has a line to itself is about the next line.
func ignoredCodes(file *syntax.File) map[int][]string {
	codes := map[int][]string{}
	tokens, _ := hclsyntax.LexConfig(file.Src, file.Name, hcl.InitialPos) // it has been parsed before
	lastLineWithCode := 0
	for _, token := range tokens {
		line := token.Range.Start.Line
		if token.Type != hclsyntax.TokenComment {
			lastLineWithCode = line
			continue
		}
		match := ignoreComment.FindSubmatch(token.Bytes)
		if match == nil {
			continue
		}
		if line != lastLineWithCode {
			line++
		}
		codes[line] = append(codes[line], strings.Fields(strings.ReplaceAll(string(match[1]), ",", " "))...)
	}
	return codes
}
