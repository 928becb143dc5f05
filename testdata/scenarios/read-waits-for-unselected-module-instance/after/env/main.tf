variable "release" {}

module "net" {
  source  = "../net"
  release = var.release
}

module "app" {
  source     = "../app"
  depends_on = [module.net]
}
