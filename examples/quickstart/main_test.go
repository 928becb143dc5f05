package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func Example() {
	main()
	// Output:
	// The closure of aws_subnet.db, with its dependents:
	//   write  aws_instance.db               its subnet_id reads aws_subnet.db (main.tf:29)
	//   write  aws_ssm_parameter.db_url      its value reads aws_instance.db (main.tf:36)
	//   write  aws_subnet.db                 targeted
	//   read   aws_security_group.db         aws_instance.db reads it (main.tf:30)
	//   read   aws_vpc.main                  aws_subnet.db reads it (main.tf:17)
	//   skip   aws_cloudwatch_log_group.app  not refreshed, planned or reserved
	//   skip   aws_s3_bucket.assets          not refreshed, planned or reserved
	//
	// In the plan, one change causes 2 more:
	//   replace aws_subnet.db
	//       cidr_block: "10.0.1.0/24" -> "10.0.2.0/24"
	//     replace aws_instance.db, through aws_subnet.db.id
	//         subnet_id: "subnet-c449779a3b563edba" -> (known after apply)
	//       update aws_ssm_parameter.db_url, through aws_instance.db.private_ip
	//           value: (sensitive value) -> (known after apply)
	//           version: 1 -> (known after apply)
}

func TestRunsAnywhereAndPrintsNoSecret(t *testing.T) {
	t.Chdir(t.TempDir())
	var out strings.Builder
	require.NoError(t, run(&out))
	require.Contains(t, string(planJSON), "dummy-password")
	assert.NotContains(t, out.String(), "dummy-password")
}
