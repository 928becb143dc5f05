# shop.json is Terraform's plan for -var cidr=10.1.0.0/16, after an apply with the defaults.
variable "cidr" { default = "10.0.0.0/16" }
variable "password" {
  sensitive = true
  default   = "example-password"
}

resource "terraform_data" "network" { triggers_replace = var.cidr }
resource "terraform_data" "database" {
  input            = { password = var.password, port = 5432 }
  triggers_replace = terraform_data.network.id
}
resource "terraform_data" "app" { input = terraform_data.database.id }
resource "terraform_data" "logs" { input = "kept" }

output "app" { value = terraform_data.app.output }
