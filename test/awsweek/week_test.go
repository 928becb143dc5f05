package awsweek

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
)

// The command's exit statuses.
const (
	done     = 0
	changes  = 2
	denied   = 3
	reserved = 4
)

// TestWeek runs its steps in order on one stack. Each leaves the stack applied
// and committed, so -run can pick any of them.
func TestWeek(t *testing.T) {
	o := newOperator(t)
	require.GreaterOrEqual(t, len(o.state(t).Inventory()), 100)
	for _, step := range []struct {
		name string
		run  func(*testing.T, *operator)
	}{
		{"lint and scope", lintAndScope},
		{"verified plan", verifiedPlan},
		{"two applies at once", twoApplies},
		{"changed", changed},
		{"drift", drift},
		{"policy denial", policyDenial},
		{"moves", moves},
		{"targeted destroy", targetedDestroy},
		{"nothing is left", nothingIsLeft},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, o) }) {
			return
		}
		o.commit(t)
	}
}

func lintAndScope(t *testing.T, o *operator) {
	assert.Empty(t, o.tfclosure(t, done, "lint", "--strict").Diagnostics)

	o.Usage()
	scope := o.tfclosure(t, done, "scope", "--target", "module.mailer").Scope
	assert.Equal(t, []string{"module.mailer"}, scope.Write)
	assert.ElementsMatch(t, []string{
		"aws_security_group.edge", "module.assets.aws_s3_bucket.this",
		"module.network.aws_subnet.private", "module.network.aws_vpc.this", "module.network.data.aws_availability_zones.available",
		`module.queue["emails"].aws_sqs_queue.dead_letters`, `module.queue["emails"].aws_sqs_queue.this`,
	}, scope.Read)
	assert.Contains(t, scope.Validation, "provider.aws")
	assert.NotContains(t, scope.Validation, "provider.aws.replica")
	assert.NotContains(t, o.Usage(), "ec2", "scope runs no plan")
}

// verifiedPlan covers both provider configurations, names made from path.cwd, and a template.
func verifiedPlan(t *testing.T, o *operator) {
	before := o.state(t)
	o.edit(t, "storage.tf", `name = "${local.name}-assets"`, `name = "${local.name}-assets"`+"\n  replicated = true")
	o.edit(t, "services.tf", `{ metrics = 9090 }`, `{ metrics = 9090, health = 8081 }`)
	o.edit(t, "services.tf", "retention_days = 90", "retention_days = 60") // not selected

	spec := filepath.Join(t.TempDir(), "spec.json")
	planned := o.tfclosure(t, changes, "plan", "--target", "module.mailer", "--target", "module.assets.aws_s3_bucket_versioning.replica",
		"--verify", "--detailed-exitcode", "--out", spec)
	assert.Equal(t, map[string]string{
		"module.assets.aws_s3_bucket.replica[0]":                           "create",
		"module.assets.aws_s3_bucket_versioning.replica[0]":                "create",
		`module.mailer.aws_vpc_security_group_ingress_rule.edge["health"]`: "create",
	}, planned.actions())
	assert.Contains(t, planned.codes(), string(diag.Widened), "the new bucket is a dependency with a pending change")

	assert.True(t, o.tfclosure(t, done, "apply", spec, "--confirm-scope").Committed)
	after := o.state(t)
	assert.Len(t, after.Inventory(), len(before.Inventory())+3)
	for _, address := range touched(before, after) {
		assert.Regexp(t, `^module\.(mailer\.|assets\..*\.replica\[)`, address)
	}
	assert.Equal(t, 90, o.retention(t, region, "/services/shop-prod-billing"))

	// The new bucket's tags take a second apply, as in newOperator.
	o.edit(t, "services.tf", "retention_days = 60", "retention_days = 90")
	o.tfclosure(t, done, "apply", "--target", "module.assets.aws_s3_bucket.replica", "--confirm-scope")
}

func twoApplies(t *testing.T, o *operator) {
	const primary, replica = "aws_cloudwatch_log_group.audit", "aws_cloudwatch_log_group.audit_replica"
	before := o.state(t)
	o.edit(t, "audit.tf", "= 365", "= 400")
	o.edit(t, "audit.tf", "= 180", "= 150")

	arrived, open := o.Hold(putRetention)
	defer open()
	first := o.start(t, o.command, "apply", "--target", primary, "--confirm-scope", "--json")
	second := o.start(t, o.command, "apply", "--target", replica, "--confirm-scope", "--json")
	for range 2 {
		select {
		case <-arrived:
		case <-first.done:
			t.Fatalf("the first apply ended early:\n%s%s", &first.stderr, &first.stdout)
		case <-second.done:
			t.Fatalf("the second apply ended early:\n%s%s", &second.stderr, &second.stdout)
		}
	}

	// Both engines are now in the middle of their updates.
	assert.Len(t, o.tfclosure(t, done, "state", "unlock").Leases, 2)
	o.tfclosure(t, reserved, "apply", "--target", primary, "--confirm-scope")

	open()
	assert.Equal(t, map[string]string{primary: "update"}, first.document(t, done).actions())
	assert.Equal(t, map[string]string{replica: "update"}, second.document(t, done).actions())
	assert.Equal(t, 400, o.retention(t, region, "/shop-prod/audit"))
	assert.Equal(t, 150, o.retention(t, "eu-central-1", "/shop-prod/audit"))
	assert.ElementsMatch(t, []string{primary, replica}, touched(before, o.state(t)))
}

// changed makes edits that reach resources only through a variable, a module's argument and a file.
func changed(t *testing.T, o *operator) {
	o.edit(t, "terraform.tfvars", secretPrefix+"-password", secretPrefix+"-rotated")
	o.edit(t, "audit.tf", `"logs:FilterLogEvents"`, `"logs:FilterLogEvents", "logs:StartQuery"`)
	o.edit(t, "../../modules/service/templates/launch.tftpl", "region=", "aws_region=")
	want := map[string]string{"aws_ssm_parameter.database_password": "update", "module.auditor.aws_iam_policy.this": "update"}
	for _, service := range []string{"api", "billing", "mailer", "search"} {
		want["module."+service+".aws_ssm_parameter.launch"] = "update"
	}

	o.Usage()
	comment := o.must(t, o.command, "plan", "--changed", "HEAD", "--markdown")
	for address := range want {
		assert.Contains(t, comment, address)
	}
	assert.Contains(t, comment, "logs:StartQuery")
	usage := o.Usage()
	assert.Contains(t, usage, "iam")
	for _, service := range []string{"dynamodb", "sqs", "sns", "ecr"} {
		assert.NotContains(t, usage, service, "it is outside the slice")
	}

	assert.Equal(t, want, o.tfclosure(t, done, "apply", "--changed", "HEAD", "--confirm-scope").actions())
	stored := o.Call(t, region, "ssm", "AmazonSSM.GetParameter", `{"Name": "/shop-prod/database/password", "WithDecryption": true}`)
	assert.Contains(t, string(stored), secretPrefix+"-rotated")
}

func drift(t *testing.T, o *operator) {
	const group = "module.api.aws_cloudwatch_log_group.this"
	before := o.state(t)
	o.Call(t, region, "logs", putRetention, `{"logGroupName": "/services/shop-prod-api", "retentionInDays": 1}`)

	found := o.tfclosure(t, changes, "drift", "--target", group, "--detailed-exitcode").Drift
	require.Len(t, found, 1)
	assert.Equal(t, group, found[0].Address)
	assert.Equal(t, []struct{ Path string }{{"retention_in_days"}}, found[0].Attributes)
	assert.Equal(t, before.Serial(), o.state(t).Serial())

	assert.Equal(t, map[string]string{group: "update"}, o.tfclosure(t, done, "apply", "--target", group, "--confirm-scope").actions())
	assert.Equal(t, 30, o.retention(t, region, "/services/shop-prod-api"))
}

func policyDenial(t *testing.T, o *operator) {
	const table = "aws_dynamodb_table.sessions"
	before := o.state(t)
	refused := o.tfclosure(t, denied, "apply", "--target", table, "--replace", table, "--policy", "../../policy.hcl", "--confirm-scope")
	assert.Equal(t, map[string]string{table: "delete,create"}, refused.actions())
	assert.Contains(t, refused.codes(), string(diag.PolicyDenied))
	assert.Equal(t, before.Serial(), o.state(t).Serial())
	o.Call(t, region, "dynamodb", "DynamoDB_20120810.DescribeTable", `{"TableName": "shop-prod-sessions"}`)
}

func moves(t *testing.T, o *operator) {
	before := o.state(t)
	o.edit(t, "storage.tf", `"aws_kms_alias" "secrets"`, `"aws_kms_alias" "main"`)
	o.tfclosure(t, done, "state", "mv", "aws_kms_alias.secrets", "aws_kms_alias.main")
	assert.ElementsMatch(t, []string{"aws_kms_alias.secrets", "aws_kms_alias.main"}, touched(before, o.state(t)))

	o.edit(t, "audit.tf", `module "auditor"`, `module "audit_role"`)
	o.write(t, "moved.tf", "moved {\n  from = module.auditor\n  to   = module.audit_role\n}\n")
	o.must(t, o.engine, "get")
	moved := o.tfclosure(t, done, "apply", "--target", "module.audit_role", "--confirm-scope")
	assert.Len(t, moved.Changes, 3)
	for _, change := range moved.Changes {
		assert.Equal(t, []string{"no-op"}, change.Actions)
		assert.Equal(t, strings.Replace(change.Address, "audit_role", "auditor", 1), change.PreviousAddress)
	}
	inventory := o.must(t, o.engine, "state", "list")
	assert.Contains(t, inventory, "module.audit_role.aws_iam_role.this")
	assert.NotContains(t, inventory, "module.auditor.")
}

func targetedDestroy(t *testing.T, o *operator) {
	before := o.state(t)
	destroyed := o.tfclosure(t, done, "apply", "--destroy", "--target", "module.search", "--policy", "../../policy.hcl", "--confirm-scope").actions()
	assert.Len(t, destroyed, 14)
	gone := map[string]string{}
	for _, address := range touched(before, o.state(t)) {
		assert.Regexp(t, `^module\.search\.`, address)
		gone[address] = "delete"
	}
	assert.Equal(t, gone, destroyed)
	assert.Zero(t, o.retention(t, region, "/services/shop-prod-search"))

	services, err := os.ReadFile(filepath.Join(o.dir, "services.tf"))
	require.NoError(t, err)
	rest, _, found := strings.Cut(string(services), `module "search"`)
	require.True(t, found)
	o.write(t, "services.tf", rest)
}

func nothingIsLeft(t *testing.T, o *operator) {
	o.must(t, o.engine, "plan", "-detailed-exitcode", "-no-color")
	assert.Empty(t, o.tfclosure(t, done, "plan", "--detailed-exitcode").Changes)
	assert.Empty(t, o.tfclosure(t, done, "state", "unlock").Leases)
	assert.Empty(t, o.must(t, "git", "status", "--porcelain"), "the command leaves nothing for git to see")
}
