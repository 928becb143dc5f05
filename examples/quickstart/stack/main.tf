provider "aws" {
  region            = "us-west-2"
  s3_use_path_style = true
}

variable "password" {
  type      = string
  sensitive = true
  default   = "dummy-password"
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "db" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.2.0/24"
}

resource "aws_security_group" "db" {
  name   = "db"
  vpc_id = aws_vpc.main.id
}

resource "aws_instance" "db" {
  ami                    = "ami-644c8b1c7c3576fce"
  instance_type          = "t3.small"
  subnet_id              = aws_subnet.db.id
  vpc_security_group_ids = [aws_security_group.db.id]
}

resource "aws_ssm_parameter" "db_url" {
  name  = "/shop/db-url"
  type  = "SecureString"
  value = "postgres://shop:${var.password}@${aws_instance.db.private_ip}/shop"
}

resource "aws_s3_bucket" "assets" {
  bucket = "shop-assets"
}

resource "aws_cloudwatch_log_group" "app" {
  name = "/shop/app"
}
