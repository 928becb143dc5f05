package state

import (
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/target"
)

// A resource has one provider configuration. A state names it on the resource or, if
// OpenTofu's provider for_each gives some instance a key, on every instance and not on
// the resource. OpenTofu cannot read a mixture.

// splitProvider parts a provider's address into its configuration, and its key with the brackets.
func splitProvider(address string) (configuration, key string) {
	_, afterSource, _ := strings.Cut(address, `provider["`)
	_, alias, _ := strings.Cut(afterSource, `"]`)
	if at := strings.IndexByte(alias, '['); at >= 0 {
		key = alias[at:]
	}
	return strings.TrimSuffix(address, key), key
}

// ownProvider returns the provider that is named on the instance itself, if any.
func (o Object) ownProvider() string {
	return jsonscan.New(parseMembers(o.text).get("provider")).Text()
}

// providerConfiguration returns the address of the configuration that manages o.
func (o Object) providerConfiguration() string {
	if o.provider != "" {
		return o.provider
	}
	configuration, _ := splitProvider(o.ownProvider())
	return configuration
}

// settleProvider names d.provider throughout the resource, in the one form that its instances' keys allow.
func (d *draft) settleProvider() {
	own := map[target.Object]string{}
	anyKeyed := false
	for id, object := range d.objects {
		if object.provider == "" {
			own[id] = object.ownProvider()
			_, key := splitProvider(own[id])
			anyKeyed = anyKeyed || key != ""
		}
	}
	if anyKeyed {
		d.fields = d.fields.with("provider", nil)
	} else if d.provider != "" {
		d.fields = d.fields.with("provider", quoted(d.provider))
	}
	for id, object := range d.objects {
		var wanted []byte
		if anyKeyed {
			_, key := splitProvider(own[id])
			wanted = quoted(d.provider + key)
		}
		if anyKeyed || own[id] != "" {
			object.text = parseMembers(object.text).with("provider", wanted).encode(4)
			d.objects[id] = object
		}
	}
}
