module "assets" {
  source    = "../../modules/bucket"
  providers = { aws = aws, aws.replica = aws.replica }

  name = "${local.name}-assets"
}

module "invoices" {
  source    = "../../modules/bucket"
  providers = { aws = aws, aws.replica = aws.replica }

  name       = "${local.name}-invoices"
  replicated = true
}

resource "aws_dynamodb_table" "sessions" {
  name         = "${local.name}-sessions"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_kms_key" "secrets" {
  description             = "${local.name} secrets"
  deletion_window_in_days = 7

  lifecycle {
    prevent_destroy = true
  }
}

resource "aws_kms_alias" "secrets" {
  name          = "alias/${local.name}-secrets"
  target_key_id = aws_kms_key.secrets.key_id
}

resource "aws_ssm_parameter" "database_password" {
  name   = "/${local.name}/database/password"
  type   = "SecureString"
  key_id = aws_kms_key.secrets.arn
  value  = var.database_password
}
