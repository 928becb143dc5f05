locals {
  service_network = {
    vpc_id        = module.network.vpc_id
    subnet_ids    = module.network.private_subnet_ids
    edge_group_id = aws_security_group.edge.id
  }
}

module "api" {
  source = "../../modules/service"

  name           = "${local.name}-api"
  network        = local.service_network
  ports          = { http = 8080, metrics = 9090 }
  bucket_arn     = module.assets.arn
  queue_arns     = [for queue in module.queue : queue.arn]
  settings       = { workers = "4", sessions = aws_dynamodb_table.sessions.name }
  retention_days = 30
}

module "billing" {
  source = "../../modules/service"

  name           = "${local.name}-billing"
  network        = local.service_network
  ports          = { grpc = 7000, metrics = 9090 }
  bucket_arn     = module.invoices.arn
  queue_arns     = [module.queue["orders"].arn]
  settings       = { currency = "EUR", password_parameter = aws_ssm_parameter.database_password.name }
  retention_days = 90
}

module "mailer" {
  source = "../../modules/service"

  name       = "${local.name}-mailer"
  network    = local.service_network
  ports      = { metrics = 9090 }
  bucket_arn = module.assets.arn
  queue_arns = [module.queue["emails"].arn]
  settings   = { sender = "shop@example.com" }
}

module "search" {
  source = "../../modules/service"

  name       = "${local.name}-search"
  network    = local.service_network
  ports      = { http = 9200, metrics = 9090 }
  bucket_arn = module.assets.arn
  queue_arns = []
  settings   = { shards = "2", language = "en" }
}
