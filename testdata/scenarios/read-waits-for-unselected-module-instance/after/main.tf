module "env" {
  source   = "./env"
  for_each = { dev = "v1", prod = "v2" }
  release  = each.value
}
