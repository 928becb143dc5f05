variable "gateway" {}
resource "terraform_data" "route" { triggers_replace = var.gateway }
resource "terraform_data" "alarm" { input = terraform_data.route.id }
