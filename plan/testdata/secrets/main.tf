variable "password" {
  sensitive = true
  default   = "PLANTED-default"
}
variable "pin" {
  sensitive = true
  default   = "q7z"
}
variable "account" {
  sensitive = true
  default   = 918273645546
}
variable "settings" {
  sensitive = true
  default   = { PLANTED_KEY = "PLANTED-nested \"<quoted>\"\n" }
}
variable "region" { default = "ordinary-region" }

resource "random_password" "generated" {
  length  = 24
  special = false
}
resource "terraform_data" "marked" {
  input = { password = var.password, account = var.account, region = var.region }
}
resource "terraform_data" "positional" { triggers_replace = [var.pin, var.settings] }
resource "terraform_data" "copies" {
  input = {
    url                                = "postgres://app:${nonsensitive(var.password)}@ordinary-host/db"
    generated                          = "x${nonsensitive(random_password.generated.result)}x"
    json                               = jsonencode(values(nonsensitive(var.settings)))
    base64                             = base64encode(nonsensitive(var.password))
    (nonsensitive(var.password))       = ["as a key"]
    "${nonsensitive(var.password)}-to" = ["as another key"]
  }
}
resource "local_sensitive_file" "literal" {
  filename = "literal.txt"
  content  = "PLANTED-literal"
}
resource "local_file" "drifts" {
  filename = "drifts.txt"
  content  = "token=${var.password}"
}
data "local_sensitive_file" "read" { filename = "secret.txt" }
module "child" {
  source = "./child"
  token  = "PLANTED-argument"
}
check "fails" {
  assert {
    condition     = var.region == ""
    error_message = "It was ${nonsensitive(var.password)}."
  }
}
output "secret" {
  value     = { constant = "PLANTED-output" }
  sensitive = true
}
output "copy" { value = "file: ${nonsensitive(sensitive(data.local_sensitive_file.read.content))}" }
