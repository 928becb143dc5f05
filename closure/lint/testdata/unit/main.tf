resource "aws_subnet" "one" {}

resource "aws_subnet" "two" {
  peer       = aws_subnet.one.id
  depends_on = [aws_subnet.one] # want redundant-depends-on
}
