package scrub

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// appendForms appends a secret in every encoding that is looked for.
func appendForms(forms []string, secret string) []string {
	forms = appendQuoted(forms, secret)
	if len(secret) < minSecret {
		return forms
	}
	if escaped := url.QueryEscape(secret); escaped != secret {
		inUserInfo := strings.TrimPrefix(url.UserPassword("", secret).String(), ":")
		forms = append(forms, escaped, strings.ReplaceAll(escaped, "+", "%20"), url.PathEscape(secret), inUserInfo)
	}
	return appendBase64(forms, secret)
}

var (
	hclTemplate = strings.NewReplacer("${", "$${", "%{", "%%{")
	yamlSingle  = strings.NewReplacer("'", "''")
	shellSingle = strings.NewReplacer("'", `'\''`)
)

// appendQuoted appends a secret as it is, and as it reads between the quotes of common languages.
func appendQuoted(forms []string, secret string) []string {
	isKeyword := secret == "true" || secret == "false" || secret == "null"
	if len(strings.TrimSpace(secret)) < minWordSecret || isKeyword {
		return forms
	}
	forms = append(forms, secret)
	if !strings.ContainsFunc(secret, needsEscape) {
		return forms
	}
	quoted := []string{
		inJSON(secret, true), inJSON(secret, false), inGo(secret), hclTemplate.Replace(inGo(secret)),
		// A document is often quoted again, in a log or in another document.
		inJSON(inJSON(secret, true), true), inJSON(inJSON(secret, false), false),
		yamlSingle.Replace(secret), shellSingle.Replace(secret), html.EscapeString(secret),
	}
	slices.Sort(quoted)
	return append(forms, slices.Compact(quoted)...)
}

func needsEscape(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"'\<>&{`, r) }

func inJSON(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return withoutQuotes(strings.TrimSuffix(out.String(), "\n"))
}

func inGo(text string) string { return withoutQuotes(strconv.Quote(text)) }

func withoutQuotes(quoted string) string { return quoted[1 : len(quoted)-1] }

var urlAlphabet = strings.NewReplacer("+", "-", "/", "_")

// appendBase64 appends a secret's own encoding, and the characters that it alone
// decides inside a longer text. There it may start at any byte of a group of three.
func appendBase64(forms []string, secret string) []string {
	add := func(form string) {
		forms = append(forms, form)
		if strings.ContainsAny(form, "+/") {
			forms = append(forms, urlAlphabet.Replace(form))
		}
	}
	padded := append([]byte{0, 0}, secret...)
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(padded[2-before:])
		if before == 0 {
			add(encoded)
		}
		first := (8*before + 5) / 6
		last := 8 * (before + len(secret)) / 6
		add(encoded[first:last])
	}
	return forms
}
