package ledgerdb

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/pgtest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

const childVariable = "TFCLOSURE_TEST_LEDGER"

func TestMain(m *testing.M) {
	location := os.Getenv(childVariable)
	if location == "" {
		os.Exit(m.Run())
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // all children go when it is closed
	if err := recordRun(context.Background(), location); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func recordRun(ctx context.Context, location string) error {
	l, closer, err := Open(ctx, location)
	if err != nil {
		return err
	}
	defer closer.Close()
	job, err := l.Begin(ctx, lifecycle.Workspace{}, lifecycle.Request{Targeted: true}, []byte("private"))
	if err == nil {
		_, err = job.Planned(ctx, lifecycle.Outcome{}, nil)
	}
	return err
}

func open(t testing.TB, location string) *ledger.Ledger {
	l, closer, err := Open(t.Context(), location)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, closer.Close()) })
	return l
}

func TestProcessesCreateOneLedgerAtOnce(t *testing.T) {
	for name, locate := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "new", "ledger.db") },
		"postgres": pgtest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			location := locate(t)
			gate, opener, err := os.Pipe()
			require.NoError(t, err)
			defer gate.Close()
			children := make([]*exec.Cmd, 8)
			for i := range children {
				child := exec.CommandContext(t.Context(), os.Args[0])
				child.Env, child.Stdin, child.Stdout = append(os.Environ(), childVariable+"="+location), gate, &bytes.Buffer{}
				require.NoError(t, child.Start())
				children[i] = child
			}
			require.NoError(t, opener.Close())
			for _, child := range children {
				assert.NoError(t, child.Wait(), "%s", child.Stdout)
			}
			runs, err := open(t, location).Runs(t.Context(), ledger.Filter{Status: lifecycle.Planned})
			require.NoError(t, err)
			assert.Len(t, runs, len(children))
		})
	}
}

func TestAnyPathGivesPrivateFiles(t *testing.T) {
	for _, name := range []string{"a b?mode=ro&x#%41'é\n\xff.db", ":memory:", "file:x", "serial=1"} {
		t.Chdir(t.TempDir())
		open(t, name)
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(name + suffix)
			require.NoError(t, err)
			assert.EqualValues(t, 0o600, info.Mode(), name+suffix)
		}
	}
}

func TestOtherFilesAreRefusedUnharmed(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "terraform.tfstate"), []byte(`{"version": 4}`)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	assert.ErrorIs(t, recordRun(t.Context(), path), diag.LedgerUnavailable)
	assert.ErrorIs(t, recordRun(t.Context(), filepath.Dir(path)), diag.LedgerUnavailable)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, after)
}

func TestErrorsHideThePassword(t *testing.T) {
	t.Chdir(t.TempDir())
	server, err := url.Parse(pgtest.URL(t))
	require.NoError(t, err)
	for format, code := range map[string]diag.Code{
		"postgres://user:hidden@%s/db":            diag.LedgerUnavailable,
		"postgresql://%s/db?password=hidden":      diag.LedgerUnavailable,
		"postgres://user:hidden%%zz@%s/db":        diag.Usage,
		"postgres://%[1]s/hidden@%[1]s/db":        diag.Usage,
		"postgres://%s?password=hidden&sslmode=x": diag.Usage,
		"postgress://user:hidden@%s/db":           diag.Usage,
		"host=%s password=hidden":                 diag.Usage,
	} {
		err := recordRun(t.Context(), fmt.Sprintf(format, server.Host))
		require.ErrorIs(t, err, code, format)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func BenchmarkOpenAndRecordRun(b *testing.B) {
	path := filepath.Join(b.TempDir(), "ledger.db")
	require.NoError(b, recordRun(b.Context(), path))
	for b.Loop() {
		require.NoError(b, recordRun(b.Context(), path))
	}
}

func BenchmarkReconcile100000(b *testing.B) {
	l := open(b, filepath.Join(b.TempDir(), "ledger.db"))
	var inventory ledger.Inventory
	for i := range 100_000 {
		inventory.Addresses = append(inventory.Addresses, target.MustParse(fmt.Sprintf("module.m%d.terraform_data.x[%d]", i/100, i%100)))
	}
	for b.Loop() {
		require.NoError(b, l.Reconcile(b.Context(), "", inventory))
	}
}

func BenchmarkStoreAndRead200MB(b *testing.B) {
	l, stored := open(b, filepath.Join(b.TempDir(), "ledger.db")), bytes.Repeat([]byte("plan"), 50<<20)
	for b.Loop() {
		job, err := l.Begin(b.Context(), lifecycle.Workspace{}, lifecycle.Request{}, nil)
		require.NoError(b, err)
		run, err := job.Planned(b.Context(), lifecycle.Outcome{}, stored)
		require.NoError(b, err)
		_, err = l.StoredPlan(b.Context(), run.ID)
		require.NoError(b, err)
	}
}
