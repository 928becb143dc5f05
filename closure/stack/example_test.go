package stack_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/tfclosure/tfclosure/closure/stack"
)

// twoRoots is a repository in which an app reads one output of a network.
func twoRoots(cidr string) fstest.MapFS {
	return fstest.MapFS{
		"network/main.tf": {Data: []byte(`
			terraform {
			  backend "s3" {
			    bucket = "states"
			    key    = "network"
			  }
			}
			resource "aws_vpc" "main" { cidr_block = "` + cidr + `" }
			output "vpc" { value = aws_vpc.main.id }`)},
		"app/main.tf": {Data: []byte(`
			provider "aws" {}
			data "terraform_remote_state" "network" {
			  backend = "s3"
			  config  = { bucket = "states", key = "network" }
			}
			resource "aws_subnet" "app" { vpc_id = data.terraform_remote_state.network.outputs.vpc }
			resource "aws_s3_bucket" "assets" {}`)},
	}
}

func ExampleAffected() {
	impact, err := stack.Affected(context.Background(), twoRoots("10.0.0.0/16"), twoRoots("10.1.0.0/16"), stack.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, root := range impact.Roots {
		fmt.Println(root.Stage, root.Dir, root.Blocks)
	}
	// Output:
	// 0 network [aws_vpc.main]
	// 1 app [aws_subnet.app]
}

func ExampleLoad() {
	s, err := stack.Load(context.Background(), twoRoots("10.0.0.0/16"), stack.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for link := range s.Links() {
		fmt.Println(link.Reader, "reads", link.Output, "of", link.Source)
	}
	// Output: app reads vpc of network
}
