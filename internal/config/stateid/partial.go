package stateid

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// givenAtInit holds the settings that locate a state, and that a partial configuration leaves to init or the environment.
var givenAtInit = map[string][]string{
	"s3": {"bucket", "key"}, "oci": {"namespace", "bucket", "key"}, "oss": {"bucket", "prefix", "key"}, "cos": {"bucket", "prefix", "key"},
	"gcs": {"bucket", "prefix"}, "azurerm": {"storage_account_name", "container_name", "key"},
	"consul": {"path"}, "kubernetes": {"secret_suffix"}, "http": {"address"}, "pg": {"conn_str"},
	"remote": {"organization"}, "cloud": {"organization"},
}

// Pattern is [Backend.ID] for a configuration that init has not completed. Its settings may be
// patterns, those that are missing count as unknown, and so the ID's fields are patterns too.
func (b Backend) Pattern() ID {
	settings := map[string]string{}
	for _, name := range givenAtInit[b.Type] {
		settings[name] = pattern.Any
	}
	maps.Copy(settings, b.Settings)
	if !pattern.IsLiteral(settings["conn_str"]) {
		settings["conn_str"] = "host=" + pattern.Any + " dbname=" + pattern.Any
	}
	hasUnknownAddress := b.Type == "http" && strings.HasPrefix(settings["address"], pattern.Any)
	if hasUnknownAddress {
		settings["address"] = "//" + pattern.Any + "/" + settings["address"]
	}
	if settings["workspaces.name"] == "" && settings["workspaces.prefix"] == "" { // the workspaces are chosen by tags
		settings["workspaces.name"] = pattern.Any
	}
	b.Settings = settings
	id := b.ID()
	if id.Type == "remote" { // that service ignores case
		id.Place = strings.ToLower(id.Place)
	}
	// A hash of settings that are partly unknown says nothing.
	place, _, isHashed := strings.Cut(id.Place, "#")
	isKnownType := b.IsLocal() || givenAtInit[b.Type] != nil
	hasUnknownQuery := b.Type == "http" && slices.ContainsFunc(strings.Split(settings["address"], "?")[1:], func(query string) bool { return !pattern.IsLiteral(query) })
	if isHashed && (!isKnownType || hasUnknownQuery) {
		id.Place = place + pattern.Any
	}
	return id
}
