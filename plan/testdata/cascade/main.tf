variable "cidr" { default = "10.0.0.0/16" }
variable "label" { default = "first" }

resource "terraform_data" "vpc" {
  input            = { cidr = var.cidr }
  triggers_replace = var.cidr
}
resource "terraform_data" "subnet" {
  count            = 2
  triggers_replace = terraform_data.vpc.id
}
resource "terraform_data" "host" {
  count            = 2
  triggers_replace = [terraform_data.subnet[count.index].id]
}
resource "terraform_data" "dns" { input = terraform_data.host[1].id }

locals { vpc = terraform_data.vpc.id }
resource "terraform_data" "through_local" { triggers_replace = local.vpc }
resource "terraform_data" "through_each" {
  for_each = { a = terraform_data.vpc.id }
  input    = each.value
}
resource "terraform_data" "known_copy" { triggers_replace = "in-${terraform_data.vpc.input.cidr}" }
resource "terraform_data" "triggered" {
  lifecycle { replace_triggered_by = [terraform_data.vpc] }
}
resource "terraform_data" "ordered" { depends_on = [terraform_data.vpc] }

data "local_file" "waiting" {
  filename   = "${path.module}/app/main.tf"
  depends_on = [terraform_data.vpc]
}
resource "terraform_data" "reader" { triggers_replace = data.local_file.waiting.content_md5 }

module "net" {
  source = "./net"
  vpc    = terraform_data.vpc.id
}
module "app" {
  source   = "./app"
  for_each = toset(["x", "y"])
  gateway  = module.net.gateway
}

# Both are edited, and the second reads only what does not change in the first.
resource "terraform_data" "edited" { input = var.label }
resource "terraform_data" "edited_too" { input = "${terraform_data.edited.id}-${var.label}" }
resource "terraform_data" "tainted" {}
resource "terraform_data" "requested" {}
resource "terraform_data" "follower" { input = terraform_data.requested.id }

resource "tls_private_key" "key" { algorithm = "ED25519" }
resource "tls_cert_request" "dynamic" {
  private_key_pem = tls_private_key.key.private_key_pem
  dynamic "subject" {
    for_each = [terraform_data.requested.id]
    content { common_name = subject.value }
  }
}

output "dns" { value = terraform_data.dns.output }
