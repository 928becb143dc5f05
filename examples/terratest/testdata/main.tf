variable "name" {
  type = string
}

resource "terraform_data" "network" {
  input = var.name
}

resource "terraform_data" "server" {
  input = "server in ${terraform_data.network.output}"
}

output "server" {
  value = terraform_data.server.output
}
