terraform {
  required_version = ">= 1.10"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }

  # The bucket is given to init, and the endpoint comes from AWS_ENDPOINT_URL.
  backend "s3" {
    key            = "shop/prod.tfstate"
    region         = "eu-west-1"
    use_lockfile   = true
    use_path_style = true
  }
}

provider "aws" {
  region            = var.region
  s3_use_path_style = true

  default_tags {
    tags = local.tags
  }
}

provider "aws" {
  alias             = "replica"
  region            = var.replica_region
  s3_use_path_style = true

  default_tags {
    tags = merge(local.tags, { Role = "replica" })
  }
}

data "aws_caller_identity" "current" {}

locals {
  environment = basename(path.cwd)
  name        = "${var.project}-${local.environment}"

  tags = {
    Project     = var.project
    Environment = local.environment
  }
}
