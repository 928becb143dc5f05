package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// libraryTexts returns the string literals of the library that have several words.
func libraryTexts(t *testing.T) (texts []string) {
	const top = "../.."
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "cmd", "examples", "test", "testing", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && strings.Contains(literal.Value, " ") {
				text, _ := strconv.Unquote(literal.Value) // it has been parsed
				texts = append(texts, text)
			}
		}
		return err
	})
	require.NoError(t, err)
	return texts
}

func TestTheLibraryNamesFieldsAndTheCommandFlags(t *testing.T) {
	texts := libraryTexts(t)
	for _, r := range rewordings {
		isSaid := slices.ContainsFunc(texts, func(text string) bool { return strings.HasPrefix(text, r.library) })
		assert.True(t, isSaid, "the library no longer says: %s", r.library)
	}
	commandWords := regexp.MustCompile(`(^|[ (])--[a-z]|tfclosure (plan|apply|state|drift)\b`)
	for _, text := range texts {
		isForGit := strings.Contains(text, "git ")
		assert.False(t, commandWords.MatchString(text) && !isForGit, "the library names a flag or a command: %s", text)
	}
}

func TestRewordingKeepsAKeyAsItIs(t *testing.T) {
	const awkward = `a.b["x, y to Request.Targets"]`
	assert.Equal(t, `add --target '`+awkward+`' --target a.c`, reworded("add "+awkward+", a.c to Request.Targets"))
	assert.Equal(t, "run: TF_WORKSPACE='a b' tfclosure state recover", reworded("call Runner.Recover in the workspace a b"))
	assert.Equal(t, awkward, reworded(awkward))
}
