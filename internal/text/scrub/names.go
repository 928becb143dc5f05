package scrub

import (
	"slices"
	"strings"
)

// The one list of what credentials are called. Case does not count, and an underscore stands for any separator or none.
var (
	// credentialWords tell of a credential wherever they are in a name.
	credentialWords = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "auth", "connection_string",
		"private_key", "secret_key", "access_key", "account_key", "api_key", "app_key", "client_key",
	}
	// credentialEndings do so only at its end.
	credentialEndings = []string{"pass", "pwd", "pem", "secrets", "tokens", "credentials", "secret_string", "authorization"}
	// harmlessEndings are common arguments whose values, such as "required", would be hidden all over a plan.
	harmlessEndings = []string{"bypass", "http_tokens"}
)

// IsCredentialName reports whether a value of this name is a credential: DB_PASSWORD is, and password_length is not.
func IsCredentialName(name string) bool {
	name = strings.ToLower(name)
	ends := func(word string) bool { return endsWith(name, word) }
	return (slices.ContainsFunc(credentialWords, ends) || slices.ContainsFunc(credentialEndings, ends)) &&
		!slices.ContainsFunc(harmlessEndings, ends)
}

// endsWith passes over separators in both.
func endsWith(name, word string) bool {
	for {
		name, word = strings.TrimRight(name, "_-."), strings.TrimRight(word, "_")
		if word == "" {
			return true
		}
		if name == "" || name[len(name)-1] != word[len(word)-1] {
			return false
		}
		name, word = name[:len(name)-1], word[:len(word)-1]
	}
}

// CredentialPattern returns a regular expression that finds any mention of a credential, as in password_length.
// It is for callers that lose little by taking too much for one.
func CredentialPattern() string {
	pattern := strings.Join(credentialWords, "|") + `|(?:` + strings.Join(credentialEndings, "|") + `)\b`
	return `(?i:` + strings.ReplaceAll(pattern, "_", `[-_.]?`) + `)`
}
