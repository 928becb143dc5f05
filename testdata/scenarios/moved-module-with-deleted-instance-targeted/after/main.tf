module "new" {
  source = "./unit"
}

moved {
  from = module.old
  to   = module.new
}
