variable "vpc" {}
resource "terraform_data" "gateway" { triggers_replace = var.vpc }
output "gateway" { value = terraform_data.gateway.id }
