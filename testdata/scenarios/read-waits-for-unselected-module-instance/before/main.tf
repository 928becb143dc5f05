module "env" {
  source   = "./env"
  for_each = { dev = "v1", prod = "v1" }
  release  = each.value
}
