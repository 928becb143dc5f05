package tfconfig_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/target"
)

func TestProvidersAreMatchedBySource(t *testing.T) {
	const (
		clock     = "terraform {\n required_providers {\n clock = { source = \"hashicorp/time\" }\n }\n}\n"
		elsewhere = "terraform {\n required_providers {\n clock = { source = \"example.com/hashicorp/time\" }\n }\n}\n"
		prod      = "provider \"time\" {}\nprovider \"time\" { alias = \"prod\" }\n"
		static    = "resource \"time_static\" \"r\" {}\n"
	)
	call := func(providers string) string {
		return "module \"m\" {\n source = \"./m\"\n providers = {" + providers + "}\n}\n"
	}
	for name, c := range map[string]struct{ root, module, want string }{
		"passed under another name":     {prod + call("clock = time.prod"), clock + static, "time.prod"},
		"through an empty block":        {prod + call("clock = time.prod"), clock + static + `provider "time" {}`, "time.prod"},
		"an alias under another name":   {prod + call("clock.x = time.prod"), clock + `resource "time_static" "r" { provider = time.x }`, "time.prod"},
		"configured under another name": {clock + "provider \"clock\" {}\n" + call(""), static, "clock"},
		"passed from another name":      {clock + "provider \"clock\" {}\n" + call("time = time"), static, "clock"},
		"required under both names":     {clock + prod + call(""), static, "time"},
		"not from another host":         {prod + call("clock = time.prod"), elsewhere + static, "time"},
	} {
		cfg, err := tfconfig.Load(fstest.MapFS{"main.tf": {Data: []byte(c.root)}, "m/main.tf": {Data: []byte(c.module)}}, ".", nil)
		require.NoError(t, err, name)
		var used []string
		for e := range cfg.Graph().Upstream(target.MustParse("module.m.time_static.r").Block()) {
			if e.To.Kind() == target.Provider && e.To.Module().IsRoot() {
				used = append(used, e.To.Name())
			}
		}
		assert.Equal(t, []string{c.want}, used, name)
	}
}
