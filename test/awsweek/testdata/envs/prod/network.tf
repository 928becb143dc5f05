module "network" {
  source = "../../modules/network"

  name       = local.name
  cidr       = "10.20.0.0/16"
  zone_count = 3
}

resource "aws_security_group" "edge" {
  name        = "${local.name}-edge"
  description = "Public entry"
  vpc_id      = module.network.vpc_id

  dynamic "ingress" {
    for_each = [80, 443]

    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["0.0.0.0/0"]
    }
  }
}
