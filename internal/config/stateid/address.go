package stateid

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
)

var loopback = regexp.MustCompile(`^(127\.0\.0\.1|\[?::1\]?)(:|$)`)

// server reduces a URL or a host to the host and its port, in one spelling.
func server(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		address = parsed.Host
	}
	address = strings.ToLower(address[strings.LastIndexByte(address, '@')+1:])
	address = strings.TrimSuffix(strings.TrimSuffix(address, ":443"), ":80")
	return loopback.ReplaceAllString(address, "localhost$2")
}

// serverOutside is server, or "" for one in the domain of a cloud, where the place alone is unique.
func serverOutside(domain, address string) string {
	if host := server(address); !strings.HasSuffix(host, domain) {
		return host
	}
	return ""
}

// renewed matches credentials, and the parameters of a signed URL.
var renewed = regexp.MustCompile(scrub.CredentialPattern() + `|(?i:^sig|^x-amz-|^x-goog-|expires)`)

// distinguishing returns a suffix that tells apart settings whose meaning we do not know.
// Credentials are renewed, so they do not count. The rest may be secret too, so it is hashed.
func distinguishing(settings url.Values) string {
	maps.DeleteFunc(settings, func(name string, _ []string) bool { return renewed.MatchString(name) })
	if len(settings) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(settings.Encode()))
	return "#" + hex.EncodeToString(sum[:6])
}

// postgres returns what locates a PostgreSQL database.
func (b Backend) postgres() (address, database string) {
	given := Backend{Settings: postgresKeywords(b.setting("conn_str", "PG_CONN_STR")), Getenv: b.Getenv}
	host := cmp.Or(given.setting("host", "PGHOST"), given.setting("service", "PGSERVICE"), "localhost")
	address = server(host) + ":" + cmp.Or(given.setting("port", "PGPORT"), "5432")
	return address, cmp.Or(given.setting("dbname", "PGDATABASE"), given.setting("user", "PGUSER"))
}

var postgresKeyword = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(\S*))`)

// postgresKeywords reads a connection string in either of its forms. The driver's parser would bring in the driver.
func postgresKeywords(text string) map[string]string {
	keywords := map[string]string{}
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		for _, match := range postgresKeyword.FindAllStringSubmatch(text, -1) {
			keywords[match[1]] = match[2] + match[3]
		}
		return keywords
	}
	address, err := url.Parse(text)
	if err != nil {
		return keywords // the engine refuses it
	}
	keywords["host"] = address.Hostname()
	keywords["port"] = address.Port()
	keywords["user"] = address.User.Username()
	keywords["dbname"] = strings.Trim(address.Path, "/")
	for name, values := range address.Query() {
		keywords[name] = values[0]
	}
	return keywords
}
