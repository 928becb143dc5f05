resource "aws_cloudwatch_log_group" "audit" {
  name              = "/${local.name}/audit"
  retention_in_days = 365
}

resource "aws_cloudwatch_log_group" "audit_replica" {
  provider = aws.replica

  name              = "/${local.name}/audit"
  retention_in_days = 180
}

module "auditor" {
  source = "../../modules/role"

  name      = "${local.name}-auditor"
  principal = { type = "AWS", identifier = "arn:aws:iam::${data.aws_caller_identity.current.account_id}:root" }

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["logs:GetLogEvents", "logs:FilterLogEvents"]
      Resource = "${aws_cloudwatch_log_group.audit.arn}:*"
    }]
  })
}
