// Package plantest makes plans for tests and benchmarks.
package plantest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/checkout"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
)

// Parse parses a plan that must be valid.
func Parse[T string | []byte](t testing.TB, document T) *plan.Plan {
	t.Helper()
	p, err := plan.Parse([]byte(document))
	require.NoError(t, err)
	return p
}

// Of returns a plan with the given top-level properties, each in JSON.
func Of(t testing.TB, properties ...string) *plan.Plan {
	t.Helper()
	return Parse(t, `{`+strings.Join(append([]string{`"format_version":"1.2","planned_values":{}`}, properties...), ",")+`}`)
}

// Changes returns the property resource_changes.
func Changes(entries ...string) string {
	return `"resource_changes":[` + strings.Join(entries, ",") + `]`
}

// Drift returns the property resource_drift.
func Drift(entries ...string) string { return `"resource_drift":[` + strings.Join(entries, ",") + `]` }

// Entry returns one change. Actions are separated by commas. Each further
// property is put where the format has it: in the entry, or in its change.
func Entry(address, actions string, properties ...string) string {
	name, _ := json.Marshal(address)
	outer, inner := "", ""
	for _, property := range properties {
		if key, _, _ := strings.Cut(property, ":"); strings.Contains(`"deposed" "previous_address" "action_reason"`, key) {
			outer += "," + property
		} else {
			inner += "," + property
		}
	}
	return fmt.Sprintf(`{"address":%s%s,"change":{"actions":["%s"]%s}}`, name, outer, strings.ReplaceAll(actions, ",", `","`), inner)
}

// File returns a file in plan/testdata.
func File(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(checkout.Path("."), "plan", "testdata", name))
	require.NoError(t, err)
	return data
}

// Stack returns the files of a configuration in plan/testdata.
func Stack(t testing.TB, name string) enginetest.Files {
	t.Helper()
	files, dir := enginetest.Files{}, os.DirFS(filepath.Join(checkout.Path("."), "plan", "testdata", name))
	require.NoError(t, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(File(t, filepath.Join(name, path)))
		}
		return err
	}))
	return files
}

// Corpus runs test on each file in a folder of the shared corpus, or skips if there is none.
func Corpus(t *testing.T, folder string, test func(t *testing.T, data []byte)) {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(checkout.Path("."), "..", "shared", "corpus", folder, "*"))
	if len(names) == 0 {
		t.Skip("there is no corpus next to the checkout")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			test(t, data)
		})
	}
}

// Large returns a plan of at least size bytes, shaped like an estate of cloud
// servers in modules of 50. One in ten is updated, one in fifty is replaced,
// and one in five has a password, which starts with "secret-".
func Large(size int) []byte {
	const perModule = 50
	var changes, planned, prior, calls bytes.Buffer
	for m := 0; changes.Len()+planned.Len()+prior.Len() < size; m++ {
		var plannedResources, priorResources []string
		for i := range perModule {
			before, mask := server(m*perModule+i, "m5.large")
			after, actions := before, `"no-op"`
			if i%10 == 1 {
				after, _ = server(m*perModule+i, "m5.xlarge")
				actions = map[bool]string{true: `"delete","create"`, false: `"update"`}[i == 1]
			}
			head := fmt.Sprintf(`{"address":"module.m%d.aws_instance.web[%d]","mode":"managed","type":"aws_instance","name":"web","index":%[2]d,`+
				`"provider_name":"registry.terraform.io/hashicorp/aws"`, m, i)
			fmt.Fprintf(&changes, `,%s,"module_address":"module.m%d","change":{"actions":[%s],"before":%s,"after":%s,"after_unknown":{},`+
				`"before_sensitive":%s,"after_sensitive":%[6]s}}`, head, m, actions, before, after, mask)
			plannedResources = append(plannedResources, head+`,"schema_version":1,"values":`+after+`,"sensitive_values":`+mask+`}`)
			priorResources = append(priorResources, head+`,"schema_version":1,"values":`+before+`,"sensitive_values":`+mask+`}`)
		}
		fmt.Fprintf(&planned, `,{"resources":[%s],"address":"module.m%d"}`, strings.Join(plannedResources, ","), m)
		fmt.Fprintf(&prior, `,{"resources":[%s],"address":"module.m%d"}`, strings.Join(priorResources, ","), m)
		fmt.Fprintf(&calls, `,"m%d":{"source":"./servers","module":{"resources":[{"address":"aws_instance.web","mode":"managed",`+
			`"type":"aws_instance","name":"web","expressions":{"instance_type":{"references":["var.size"]}}}],"variables":{"size":{}}}}`, m)
	}
	return fmt.Appendf(nil, `{"format_version":"1.2","terraform_version":"1.15.5","planned_values":{"root_module":{"child_modules":[%s]}},`+
		`"resource_changes":[%s],"prior_state":{"format_version":"1.0","values":{"root_module":{"child_modules":[%s]}}},`+
		`"configuration":{"root_module":{"module_calls":{%s}}},"errored":false}`,
		planned.Bytes()[1:], changes.Bytes()[1:], prior.Bytes()[1:], calls.Bytes()[1:])
}

func server(n int, size string) (values, mask string) {
	hash := sha256.Sum256(fmt.Append(nil, n))
	password, marked := "null", ""
	if n%5 == 0 {
		password, marked = fmt.Sprintf(`"secret-%x"`, hash[20:]), `"password_data":true,`
	}
	return fmt.Sprintf(`{"ami":"ami-0c55b159cbfafe1f0","arn":"arn:aws:ec2:eu-west-1:123456789012:instance/i-%x","associate_public_ip_address":false,`+
			`"availability_zone":"eu-west-1a","cpu_core_count":2,"disable_api_termination":false,"ebs_optimized":true,"host_id":null,"id":"i-%[1]x",`+
			`"instance_type":%q,"ipv6_addresses":[],"metadata_options":[{"http_endpoint":"enabled","http_put_response_hop_limit":1,"http_tokens":"required"}],`+
			`"monitoring":true,"password_data":%s,"private_ip":"10.%d.%d.%d","root_block_device":[{"delete_on_termination":true,"device_name":"/dev/xvda",`+
			`"encrypted":true,"iops":3000,"volume_id":"vol-%x","volume_size":50,"volume_type":"gp3"}],"subnet_id":"subnet-0bb1c79de3example",`+
			`"tags":{"Environment":"production","Name":"web-%d","Team":"platform"},"timeouts":null,`+
			`"user_data":"#!/bin/sh\necho \"starting\" \u003e /var/log/boot.log\n","vpc_security_group_ids":["sg-0123456789abcdef0","sg-0fedcba9876543210"]}`,
			hash[:9], size, password, hash[0], hash[1], hash[2], hash[9:18], n),
		`{"ipv6_addresses":[],"metadata_options":[{}],` + marked + `"root_block_device":[{}],"tags":{},"vpc_security_group_ids":[false,false]}`
}
