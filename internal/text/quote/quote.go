// Package quote keeps users' text as text in shells, terminals and diagrams.
package quote

import (
	"fmt"
	"strings"
	"unicode"
)

// Shell returns word as one argument of a POSIX shell command.
func Shell(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,/:=@+"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Command returns a POSIX shell command that runs words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Shell(word)
	}
	return strings.Join(quoted, " ")
}

// Terminal spells out the characters that could move the cursor, change
// colours or reorder text. Newlines and tabs stay.
func Terminal(text string) string {
	if !strings.ContainsFunc(text, unsafeInTerminal) {
		return strings.ToValidUTF8(text, "\ufffd")
	}
	var b strings.Builder
	for _, r := range text {
		if unsafeInTerminal(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line is [Terminal] for text that must stay on one line.
func Line(text string) string { return strings.ReplaceAll(Terminal(text), "\n", `\n`) }

func unsafeInTerminal(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Mermaid returns text for a quoted Mermaid label.
func Mermaid(text string) string {
	var b strings.Builder
	for _, r := range Line(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ._-,/", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

// List joins at most limit items with commas, and counts the rest.
func List[T any](items []T, limit int) string {
	var texts []string
	for _, item := range items[:min(len(items), limit)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > limit {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-limit))
	}
	return strings.Join(texts, ", ")
}
