package estate

// These workspaces use a real provider, so they come without a state.

// ServiceTarget selects one of the 20 services of [AWS] and [Kubernetes].
const ServiceTarget = `module.service["s7"]`

const services = `
variable "release" {
  default = "v1"
}

module "service" {
  source   = "./service"
  for_each = toset([for n in range(20) : "s${n}"])

  name    = each.key
  release = var.release
  shared  = local.shared
}
`

const serviceVariables = `
variable "name" {}
variable "release" {}
variable "shared" {}
`

// AWS returns the files of 101 small objects. Another value for the variable release changes one in each service.
func AWS() map[string]string {
	return map[string]string{
		"main.tf": services + `
provider "aws" {
  region = "us-east-1"
}

resource "aws_sns_topic" "alerts" {
  name = "alerts"
}

locals {
  shared = aws_sns_topic.alerts.arn
}
`,
		"service/main.tf": serviceVariables + `
data "aws_iam_policy_document" "assume" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["lambda.amazonaws.com"]
    }
  }
}

resource "aws_iam_role" "this" {
  name               = var.name
  assume_role_policy = data.aws_iam_policy_document.assume.json
}

resource "aws_cloudwatch_log_group" "this" {
  name = "/services/${var.name}"
}

resource "aws_sns_topic" "events" {
  name = "${var.name}-events"
}

resource "aws_ssm_parameter" "release" {
  name  = "/${var.name}/release"
  type  = "String"
  value = var.release
}

resource "aws_ssm_parameter" "alerts" {
  name  = "/${var.name}/alerts"
  type  = "String"
  value = var.shared
}
`,
	}
}

// Kubernetes returns the files of 80 objects. Planning to create them needs no cluster.
func Kubernetes() map[string]string {
	return map[string]string{
		"main.tf": services + `
provider "kubernetes" {
  host  = "http://127.0.0.1:1"
  token = "dummy"
}

locals {
  shared = "shop"
}
`,
		"service/main.tf": serviceVariables + `
resource "kubernetes_service_account_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.shared
  }
}

resource "kubernetes_config_map_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.shared
  }
  data = { release = var.release }
}

resource "kubernetes_deployment_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.shared
  }
  spec {
    selector {
      match_labels = { app = var.name }
    }
    template {
      metadata {
        labels = { app = var.name }
      }
      spec {
        service_account_name = kubernetes_service_account_v1.this.metadata[0].name
        container {
          name  = var.name
          image = "${var.name}:${var.release}"
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.shared
  }
  spec {
    selector = { app = var.name }
    port {
      port = 80
    }
  }
}
`,
	}
}
