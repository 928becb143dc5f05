terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "name" { type = string }
variable "network" { type = object({ vpc_id = string, subnet_ids = list(string), edge_group_id = string }) }
variable "ports" { type = map(number) }
variable "bucket_arn" { type = string }
variable "queue_arns" { type = list(string) }
variable "settings" { type = map(string) }

variable "retention_days" {
  type    = number
  default = 14
}

data "aws_region" "current" {}

resource "aws_security_group" "this" {
  name   = var.name
  vpc_id = var.network.vpc_id
}

resource "aws_vpc_security_group_ingress_rule" "edge" {
  for_each = var.ports

  security_group_id            = aws_security_group.this.id
  referenced_security_group_id = var.network.edge_group_id
  ip_protocol                  = "tcp"
  from_port                    = each.value
  to_port                      = each.value
}

resource "aws_vpc_security_group_egress_rule" "all" {
  security_group_id = aws_security_group.this.id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/services/${var.name}"
  retention_in_days = var.retention_days
}

data "aws_iam_policy_document" "access" {
  statement {
    actions   = ["s3:GetObject", "s3:PutObject"]
    resources = ["${var.bucket_arn}/*"]
  }

  statement {
    actions   = ["logs:PutLogEvents"]
    resources = ["${aws_cloudwatch_log_group.this.arn}:*"]
  }

  dynamic "statement" {
    for_each = var.queue_arns

    content {
      actions   = ["sqs:ReceiveMessage", "sqs:SendMessage"]
      resources = [statement.value]
    }
  }
}

module "role" {
  source = "../role"

  name      = var.name
  principal = { type = "Service", identifier = "ecs-tasks.amazonaws.com" }
  policy    = data.aws_iam_policy_document.access.json
}

resource "aws_ssm_parameter" "setting" {
  for_each = var.settings

  name           = "/${var.name}/${each.key}"
  type           = "String"
  insecure_value = each.value
}

resource "aws_ssm_parameter" "launch" {
  name = "/${var.name}/launch"
  type = "String"

  insecure_value = templatefile("${path.module}/templates/launch.tftpl", {
    region  = data.aws_region.current.region
    role    = module.role.arn
    group   = aws_security_group.this.id
    subnets = var.network.subnet_ids
  })
}

resource "aws_ecr_repository" "this" {
  name = var.name
}

resource "aws_cloudwatch_log_stream" "this" {
  for_each = toset(["stdout", "stderr"])

  name           = each.key
  log_group_name = aws_cloudwatch_log_group.this.name
}

output "role_arn" { value = module.role.arn }
