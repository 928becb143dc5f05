package ledger

import (
	"database/sql"
	"path/filepath"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/tfclosure/tfclosure/internal/testing/pgtest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// fixture is one database, and a ledger in it.
type fixture struct {
	*Ledger
	t              *testing.T
	driver, source string
	w              lifecycle.Workspace
}

// onBoth is the conformance suite: it runs a test on each kind of database.
func onBoth(t *testing.T, test func(*testing.T, *fixture)) {
	onBothEmpty(t, func(t *testing.T, f *fixture) {
		f.Ledger = f.another()
		test(t, f)
	})
}

func onBothEmpty(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("sqlite", func(t *testing.T) {
		// Neither a busy timeout nor WAL: the ledger must not rely on them.
		test(t, &fixture{t: t, driver: "sqlite", source: filepath.Join(t.TempDir(), "ledger.db") + "?_pragma=synchronous(off)"})
	})
	t.Run("postgres", func(t *testing.T) { test(t, &fixture{t: t, driver: "pgx", source: pgtest.URL(t)}) })
}

func (f *fixture) connect() *sql.DB {
	db := must(sql.Open(f.driver, f.source))
	db.SetMaxOpenConns(5)
	f.t.Cleanup(func() { _ = db.Close() })
	return db
}

// another opens the ledger again, as another process would.
func (f *fixture) another() *Ledger { return must(Open(f.t.Context(), f.connect())) }

func (f *fixture) sql(query string, args ...any) {
	require.NoError(f.t, f.transact(f.t.Context(), func(s *session) { s.do(query, args...) }))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func set(texts ...string) target.Set { return must(target.ParseSet(texts...)) }

func writes(texts ...string) target.Reservation { return target.Reservation{Write: set(texts...)} }

func reads(texts ...string) target.Reservation { return target.Reservation{Read: set(texts...)} }

var everything = target.Reservation{Write: target.NewSet(target.Address{})}

func targeting(address string) lifecycle.Request { return lifecycle.Request{Targets: set(address)} }

func outcomeOf(request lifecycle.Request) lifecycle.Outcome {
	created := plan.Entry{Object: target.Object{Address: target.MustParse("a.a")}, Effect: plan.Created, Action: plan.Create}
	return lifecycle.Outcome{
		Changes:     plan.Summary{FormatVersion: plan.SummaryVersion, Changes: []plan.Entry{created}},
		Reservation: target.Reservation{Write: request.Targets},
	}
}

// keep ends a job with the test.
func (f *fixture) keep(job *Job, err error) *Job {
	require.NoError(f.t, err)
	f.t.Cleanup(job.close)
	return job
}

func (f *fixture) queued(request lifecycle.Request) lifecycle.ID {
	return must(f.Create(f.t.Context(), f.w, request, nil)).ID
}

func (f *fixture) running(request lifecycle.Request) *Job {
	return f.keep(f.Begin(f.t.Context(), f.w, request, []byte("private")))
}

func (f *fixture) planned(request lifecycle.Request) lifecycle.ID {
	return must(f.running(request).Planned(f.t.Context(), outcomeOf(request), []byte("plan"))).ID
}

func (f *fixture) get(id lifecycle.ID) lifecycle.Run { return must(f.Run(f.t.Context(), id)) }

func (f *fixture) expect(status lifecycle.Status, ids ...lifecycle.ID) {
	f.t.Helper()
	for i, id := range ids {
		require.Equal(f.t, status, f.get(id).Status, "run number %d", i)
	}
}

// kill leaves a job as the death of its process does, some time later.
func (f *fixture) kill(job *Job) {
	job.heartbeat.stop()
	f.sql("UPDATE tfclosure_runs SET expires = 0 WHERE id = ?", string(job.run.ID))
}

// together runs n calls at once, spread over several connections to the ledger.
func (f *fixture) together(n int, call func(i int, l *Ledger)) {
	ledgers := []*Ledger{f.Ledger, f.another(), f.another(), f.another()}
	start := make(chan struct{})
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() {
			<-start
			call(i, ledgers[i%len(ledgers)])
		})
	}
	close(start)
	group.Wait()
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 5*time.Millisecond)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
