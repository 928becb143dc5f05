version = 2

rule "no-public-buckets" {
  effect    = "deny"
  types     = ["bucket"]
  actions   = ["create", "update", "replace"]
  condition = startswith(after.acl, "public")
}

rule "review-shrinking" {
  types     = ["bucket"]
  actions   = ["update"]
  approvals = 1
  condition = after.size < before.size
}

rule "protect-databases" {
  effect    = "deny"
  types     = ["database"]
  actions   = ["create"]
  condition = !change.lifecycle.prevent_destroy
}
