version = 1

rule "keep-databases" {
  effect    = "deny"
  addresses = ["*.terraform_data.database"]
  actions   = ["destroy", "forget"]
  message   = "restore from a snapshot instead"
}

rule "review-replacements" {
  actions   = ["replace"]
  approvals = 2
}

limit "few-destroys" {
  measure = "destroys"
  max     = 1
}

limit "small-cascades" {
  measure   = "cascade_size"
  max       = 1
  approvals = 3
}
