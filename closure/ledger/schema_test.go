package ledger

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

func TestManyCreateTheSchemaAtOnce(t *testing.T) {
	onBothEmpty(t, func(t *testing.T, f *fixture) {
		results := make(chan error)
		for range 8 {
			db := f.connect()
			go func() { results <- errOf(Open(t.Context(), db)) }()
		}
		for range 8 {
			assert.NoError(t, <-results)
		}
	})
}

func TestMigrationIsAtomicAndOlderReleasesRefuseIt(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		id := f.queued(full)
		const upgrade = "ALTER TABLE tfclosure_runs ADD COLUMN extra {bytes}"
		require.Error(t, f.migrate(t.Context(), append(slices.Clone(migrations), []string{upgrade, "nonsense"})))
		f.another()

		require.NoError(t, f.migrate(t.Context(), append(slices.Clone(migrations), []string{upgrade})))
		f.expect(lifecycle.Queued, id)
		assert.ErrorIs(t, errOf(Open(t.Context(), f.connect())), diag.UnsupportedLedger)
		assert.ErrorIs(t, errOf(f.Cancel(t.Context(), id, "")), diag.UnsupportedLedger)
	})
}

func TestVersion1SampleOpens(t *testing.T) {
	ctx, f := t.Context(), &fixture{t: t, driver: "sqlite", source: ":memory:"}
	db := f.connect()
	db.SetMaxOpenConns(1)
	must(db.ExecContext(ctx, string(must(os.ReadFile("testdata/v1.sql")))))
	f.Ledger = must(Open(ctx, db))

	runs := must(f.Runs(ctx, Filter{Status: lifecycle.Planned, Branch: "main", Limit: 1}))
	require.Len(t, runs, 1)
	assert.Equal(t, outcomeOf(full).Changes, runs[0].Changes)
	assert.Equal(t, "plan", string(must(f.StoredPlan(ctx, runs[0].ID))))
	assert.Equal(t, "log\n", string(must(f.Log(ctx, runs[0].ID, 0))))
	assert.True(t, must(f.Deliver(ctx, f.w, push("1"), nil)).Repeated)
	assert.Equal(t, writes("a.a"), f.leases()[0].Reservation)
	assert.Equal(t, "a.a", must(f.Inventory(ctx, "")).Addresses[0].String())
	assert.Equal(t, "b.c", must(f.Operations(ctx, ""))[0].To.String())
	f.keep(f.Claim(ctx, lifecycle.Workspace{RequiredApprovals: 1}, runs[0].ID))
}

func TestVersion2SampleOpens(t *testing.T) {
	ctx, f := t.Context(), &fixture{t: t, driver: "sqlite", source: ":memory:"}
	db := f.connect()
	db.SetMaxOpenConns(1)
	must(db.ExecContext(ctx, string(must(os.ReadFile("testdata/v2.sql")))))
	f.Ledger = must(Open(ctx, db))

	runs := must(f.Runs(ctx, Filter{Status: lifecycle.Planned}))
	require.Len(t, runs, 1)
	assert.Equal(t, "terraform_data.a", runs[0].Changes.Changes[0].Address.String())
	assert.NotEmpty(t, must(f.StoredPlan(ctx, runs[0].ID)))
	assert.Len(t, must(f.Proofs(ctx, "default")), 2)
}
