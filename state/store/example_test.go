package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
	"github.com/tfclosure/tfclosure/target"
)

func ExampleLocal_Update() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "terraform.tfstate")
	text := `{"version": 4, "serial": 1, "resources": [{"mode": "managed", "type": "aws_vpc", "name": "old", "instances": [{}]}]}`
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		log.Fatal(err)
	}

	moved, err := store.Local{Path: path}.Update(context.Background(), func(latest *state.State) (*state.State, error) {
		return latest.Move(target.MustParse("aws_vpc.old"), target.MustParse("aws_vpc.main"))
	})
	fmt.Println(moved.Inventory(), moved.Serial(), err)
	// Output: [aws_vpc.main] 2 <nil>
}
