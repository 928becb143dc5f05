resource "aws_s3_bucket" "logs" {
  bucket = "acme-logs"
}

resource "aws_s3_bucket_policy" "logs" {
  bucket = "acme-logs" # want hidden-dependency
}

resource "aws_iam_role" "app" {
  name = "app"
}

resource "aws_sqs_queue" "app" {
  name = "app"
  tags = { role = "app" }
}

resource "aws_instance" "web" {
  role       = aws_iam_role.app.name
  fallback   = "app"
  depends_on = [aws_s3_bucket_policy.logs]
}

resource "aws_eip" "web" {
  instance   = aws_instance.web.id
  depends_on = [aws_iam_role.app] # want redundant-depends-on
}

data "aws_ami" "late" {
  depends_on = [aws_iam_role.app] # want deferred-data-source
}

check "health" {
  data "http" "probe" {
    depends_on = [aws_instance.web]
  }
}

module "a" {
  source = "./unit"
}

module "b" {
  source     = "./unit"
  depends_on = [aws_iam_role.app] # want whole-module-depends-on
}

resource "aws_route" "after" {
  depends_on = [module.a] # want whole-module-depends-on
}

resource "aws_kms_key" "data" {}

resource "aws_db_instance" "main" { # want protected-in-blast-radius
  kms_key_id = aws_kms_key.data.arn
  lifecycle { prevent_destroy = true }
}

resource "aws_db_instance" "only_waits" {
  depends_on = [aws_kms_key.data]
  lifecycle { prevent_destroy = true }
}

resource "aws_vpc" "main" {}

resource "aws_security_group" "web" { # want create-before-destroy-spreads
  vpc_id = aws_vpc.main.id
  lifecycle { create_before_destroy = true }
}

resource "aws_acm_certificate" "alone" {
  lifecycle { create_before_destroy = true }
}

resource "loop" "x" {
  a = loop.y.id
}

resource "loop" "y" {
  depends_on = [loop.x] # want cycle
}
