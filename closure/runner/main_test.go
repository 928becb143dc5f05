package runner_test

import (
	"errors"
	"log"
	"os"
	"testing"
)

// TestMain sets variables for the engines, which live too briefly to gain from threads or
// from collecting garbage. This process has read its own already.
func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("GOGC", "off"), os.Setenv("GOMAXPROCS", "1")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
