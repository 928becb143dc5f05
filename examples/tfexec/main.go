// Command tfexec plans, shows and applies a target with terraform-exec. It is scoped only because the program's path is that of the stand-in.
// It is a module of its own, so that tfclosure does not depend on terraform-exec.
//
//	go run . DIRECTORY TARGET
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-exec/tfexec"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: tfexec DIRECTORY TARGET")
	}
	tf, err := tfexec.NewTerraform(os.Args[1], "tfclosure-engine") // in place of "terraform"
	if err == nil {
		err = deploy(context.Background(), tf, os.Args[2], os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, tf *tfexec.Terraform, target string, report io.Writer) error {
	dir, err := os.MkdirTemp("", "plan-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "plan")

	if err := tf.Init(ctx); err != nil {
		return err
	}
	hasChanges, err := tf.Plan(ctx, tfexec.Target(target), tfexec.Out(file))
	if err != nil || !hasChanges {
		return err
	}
	plan, err := tf.ShowPlanFile(ctx, file)
	if err != nil {
		return err
	}
	for _, change := range plan.ResourceChanges {
		fmt.Fprintln(report, change.Address, change.Change.Actions)
	}
	return tf.Apply(ctx, tfexec.DirOrPlan(file))
}
