package scrub

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNesting bounds how far documents inside documents are taken apart.
const maxNesting = 4

// pieces collects the texts that would give a secret away.
type pieces struct {
	anywhere  []string
	onlyAfter map[string]map[string]bool
}

// add notes a secret, its lines, and the fields of the document that it may be.
func (p *pieces) add(secret string, nesting int) {
	if strings.Contains(secret, Placeholder) { // it has been scrubbed before
		return
	}
	p.anywhere = appendForms(p.anywhere, secret)
	trimmed := strings.TrimSpace(secret)
	if trimmed != secret {
		p.anywhere = appendForms(p.anywhere, trimmed)
	}
	if strings.ContainsAny(trimmed, "\r\n") {
		p.addLines(trimmed)
	}
	if nesting == maxNesting {
		return
	}
	if decoded, ok := base64Text(trimmed); ok {
		p.add(decoded, nesting+1)
	}
	for _, f := range fieldsOf(trimmed) {
		p.addField(f, nesting+1)
	}
}

// addLines is for logs, which put a prefix before each line, and for text that is indented anew.
func (p *pieces) addLines(secret string) {
	isBreak := func(r rune) bool { return r == '\n' || r == '\r' }
	isWordRune := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for line := range strings.FieldsFuncSeq(secret, isBreak) {
		if strings.ContainsFunc(line, isWordRune) {
			p.anywhere = appendQuoted(p.anywhere, strings.TrimSpace(line))
		}
	}
}

// addField notes a value inside a secret document. Most such values are
// ordinary ones, such as a region, and hiding those everywhere would make a
// plan unreadable. They are hidden where they stand as they do in the document.
func (p *pieces) addField(f field, nesting int) {
	if IsCredentialName(f.name) || looksGenerated(f.value) || strings.Contains(f.value, "\n") {
		p.add(f.value, nesting)
		return
	}
	word := string(lastWord([]byte(f.after)))
	for _, form := range appendQuoted(nil, f.value) {
		if p.onlyAfter[form] == nil {
			p.onlyAfter[form] = map[string]bool{}
		}
		p.onlyAfter[form][word] = true
	}
	if nesting < maxNesting {
		for _, inner := range fieldsOf(f.value) {
			p.addField(inner, nesting+1)
		}
	}
}

// looksGenerated reports whether value has a long word that mixes letters and digits, as keys and tokens do.
func looksGenerated(value string) bool {
	const longWord = 8
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(value, isSeparator) {
		if len(word) >= longWord && strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter) {
			return true
		}
	}
	return false
}

// base64Text decodes a secret that is itself text in base64.
func base64Text(secret string) (string, bool) {
	if len(secret)%4 != 0 && !strings.Contains(secret, "\n") {
		return "", false
	}
	decoded, err := base64.StdEncoding.DecodeString(secret)
	if err != nil || len(decoded) < minSecret || !utf8.Valid(decoded) {
		return "", false
	}
	text := string(decoded)
	isBinary := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return text, !strings.ContainsFunc(text, isBinary)
}
