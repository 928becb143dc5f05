package gitfs_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"

	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
)

func ExampleOpen() {
	before, err := gitfs.Open(context.Background(), ".", "origin/main...") // where this branch began
	if err != nil {
		log.Fatal(err)
	}
	defer before.Close()
	text, err := fs.ReadFile(before, "envs/prod/main.tf")
	fmt.Println(len(text), err)
}
