// Package timing adds up where the time of a run goes.
package timing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Table holds the time of each kind of work. Work that runs side by side counts in full.
type Table struct {
	start time.Time
	mu    sync.Mutex
	rows  []row // in the order in which they first ended
}

type row struct {
	name  string
	count int
	spent time.Duration
}

type tableKey struct{}

// Start returns a context in which [Measure] adds to a new table.
func Start(ctx context.Context) (context.Context, *Table) {
	table := &Table{start: time.Now()}
	return context.WithValue(ctx, tableKey{}, table), table
}

// Measure times work until stop is called. Without a table it does nothing.
func Measure(ctx context.Context, name string) (stop func()) {
	table, ok := ctx.Value(tableKey{}).(*Table)
	if !ok {
		return func() {}
	}
	start := time.Now()
	return func() { table.add(name, time.Since(start)) }
}

func (t *Table) add(name string, spent time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.rows, func(r row) bool { return r.name == name })
	if i < 0 {
		i = len(t.rows)
		t.rows = append(t.rows, row{name: name})
	}
	t.rows[i].count++
	t.rows[i].spent += spent
}

// Summary returns one line, which is empty if nothing was measured.
func (t *Table) Summary() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.rows) == 0 {
		return ""
	}
	var parts []string
	for _, r := range t.rows {
		part := fmt.Sprintf("%s %.2f s", r.name, r.spent.Seconds())
		if r.count > 1 {
			part += fmt.Sprintf(" (%d times)", r.count)
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("Took %.2f s: %s", time.Since(t.start).Seconds(), strings.Join(parts, ", "))
}
