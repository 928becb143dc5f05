package tfconfig_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/tfclosure/tfclosure/graph/tfconfig"
)

func ExampleDifference_Affected() {
	version := func(size string) fstest.MapFS {
		return fstest.MapFS{"main.tf": {Data: []byte(`
			resource "aws_instance" "web" { instance_type = "` + size + `" }
			resource "aws_eip" "web" { instance = aws_instance.web.id }
			resource "aws_s3_bucket" "assets" {}`)}}
	}
	difference, err := tfconfig.Compare(version("small"), version("large"), ".", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(difference.Affected())
	// Output: [aws_eip.web aws_instance.web]
}

func ExampleOptions_withoutInit() {
	files := fstest.MapFS{"main.tf": {Data: []byte(`
		module "vpc" { source = "terraform-aws-modules/vpc/aws" }
		resource "aws_subnet" "app" { vpc_id = module.vpc.vpc_id }`)}}
	config, err := tfconfig.Load(files, ".", &tfconfig.Options{WithoutInit: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("partial:", config.Graph().Partial())
	// Output: partial: true
}
