version = 1

rule "keep-data" {
  effect  = "deny"
  types   = ["aws_s3_bucket", "aws_dynamodb_table", "aws_kms_key"]
  actions = ["destroy", "forget"]
  message = "copy the data elsewhere first"
}
