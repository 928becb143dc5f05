// Package pgtest gives tests a database of their own on a real PostgreSQL server,
// such as the one that scripts/with-postgres starts.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const variable = "TFCLOSURE_TEST_POSTGRES"

// URL creates an empty database on the server that TFCLOSURE_TEST_POSTGRES names,
// returns its URL, and drops it when the test ends. Without the variable the test
// is skipped, or fails if CI is true. With -short it is always skipped.
func URL(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that need PostgreSQL")
	}
	server := os.Getenv(variable)
	if server == "" {
		const problem = variable + " is not set; run the tests through scripts/with-postgres"
		if os.Getenv("CI") == "true" {
			t.Fatal(problem)
		}
		t.Skip(problem)
	}
	location, err := url.Parse(server)
	if err != nil || !strings.HasPrefix(location.Scheme, "postgres") {
		t.Fatal(variable + " is not a postgres:// URL")
	}
	name := "tfclosure_test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+name+" TEMPLATE template0")
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	location.Path = "/" + name
	return location.String()
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	// The test's own context has ended by the time of its cleanup.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatalf("connecting to %s: %v", variable, err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
