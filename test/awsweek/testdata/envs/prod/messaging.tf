resource "aws_sns_topic" "events" {
  name = "${local.name}-events"
}

module "queue" {
  source   = "../../modules/queue"
  for_each = toset(["orders", "emails"])

  name      = "${local.name}-${each.key}"
  topic_arn = aws_sns_topic.events.arn
}
