package scrub_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
)

func TestSecretsAreHiddenInEveryForm(t *testing.T) {
	const pem = "-----BEGIN KEY-----\r\n  firstLineOfKey\r\nsecondLineOfKey\r\n-----END KEY-----\r\n"
	for name, c := range map[string]struct{ secret, text, want string }{
		"whole":                {"hunter22", "a hunter22b", "a #b"},
		"short, as a word":     {"pin1", "pin1 spin1", "# spin1"},
		"too short":            {"abc", "abc", "abc"},
		"a line in a log":      {pem, "a (local-exec): firstLineOfKey", "a (local-exec): #"},
		"lines indented anew":  {pem, "key: |\n    firstLineOfKey\n    secondLineOfKey\n", "key: |\n    #\n    #\n"},
		"lines of punctuation": {"first line\n-----\nlast line", "-----", "-----"},
		"JSON":                 {`a"b<c\d`, `{"k":"a\"b\u003cc\\d"} a\"b<c\\d`, `{"k":"#"} #`},
		"JSON in JSON":         {`a"b\cde`, `a\\\"b\\\\cde`, "#"},
		"HCL":                  {`a${b}"c`, `"a$${b}\"c"`, `"#"`},
		"single quotes":        {"it's mine", `'it''s mine' 'it'\''s mine'`, "'#' '#'"},
		"XML":                  {"a<b>&cd", "<p>a&lt;b&gt;&amp;cd</p>", "<p>#</p>"},
		"URL":                  {"p@ss w/rd$", "p%40ss+w%2Frd%24 p%40ss%20w%2Frd%24 p%40ss%20w%2Frd$", "# # #"},
		"base64":               {"hunter22", "aHVudGVyMjI=", "#="},
		"base64 for URLs":      {"???>>>", "Pz8_Pj4-", "#"},
		"decoded":              {"aHVudGVyMjI=", "it is hunter22", "it is #"},
		"YAML as JSON":         {"\"token\": \"open sesame\"\n", `{"token":"open sesame"} open sesame`, `{"token":"#"} #`},
		"second YAML document": {"a: 1\n---\ndbPassword: sesame\n", "sesame", "#"},
		"a generated value":    {`{"x":{"y":["k3Jd92kfA"]}}`, "got k3Jd92kfA", "got #"},
		"an ordinary value":    {`{"zone":"us-east-1"}`, "zone: us-east-1, in us-east-1", "zone: #, in us-east-1"},
		"elements of a list":   {"args:\n- --code\n- open up\n", `{"args":["--code","open up"]}`, `{"args":["#","#"]}`},
		"a nested document":    {`{"doc":"{\"password\":\"sesame\"}"}`, "sesame", "#"},
		"environment file":     {"A=1\nexport DB_PASSWORD='open sesame'\n", `{"p":"open sesame"}`, `{"p":"#"}`},
		"HCL object":           {`{ user = "admin", password = "se\"same" }`, `admin se"same`, "admin #"},
		"connection string":    {"Server=db;Password=sesame;", "db sesame", "db #"},
		"password in a URL":    {"postgres://app:ses%40me@db/x", "app ses@me", "app #"},
		"scrubbed before":      {scrub.Placeholder, "a sensitive value", "a sensitive value"},
	} {
		got := scrub.New([]string{c.secret}).Text(c.text)
		assert.Equal(t, c.want, strings.ReplaceAll(got, scrub.Placeholder, "#"), name)
	}
}

func TestASecretIsHiddenAnywhereInsideBase64(t *testing.T) {
	const secret = "correct-horse-battery"
	for _, before := range []string{"", "a", "ab", "user:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + secret + "!!"))
		left, right, found := strings.Cut(scrub.New([]string{secret}).Text(encoded), scrub.Placeholder)
		assert.True(t, found, before)
		assert.LessOrEqual(t, len(left), len(before)*8/6+1, before)
		assert.LessOrEqual(t, len(right), 6, before)
	}
}

func TestAValueThatIsASecretOfItsOwnIsHiddenEverywhere(t *testing.T) {
	s := scrub.New([]string{`{"word":"sesame"}`, "sesame"})
	assert.Equal(t, "open "+scrub.Placeholder, s.Text("open sesame"))
	assert.Nil(t, s.Changed([]byte("nothing here")))
}
