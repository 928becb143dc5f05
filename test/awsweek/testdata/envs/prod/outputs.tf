output "vpc_id" {
  value = module.network.vpc_id
}

output "queue_urls" {
  value = { for name, queue in module.queue : name => queue.url }
}

output "role_arns" {
  value = {
    api     = module.api.role_arn
    billing = module.billing.role_arn
  }
}
