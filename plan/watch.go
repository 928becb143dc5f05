package plan

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Watch calls inspect with the plan, and returns the addresses of the objects and outputs in which it has looped over
// a value that is unknown, or has been redacted. Such a loop sees no elements, and so proves nothing about them.
// A policy runs each custom check in this way.
func (p *Plan) Watch(inspect func(*Plan)) (unseen []string) {
	watched := *p
	watched.watch = &watch{unseen: map[string]bool{}}
	watched.adoptChanges()
	inspect(&watched)

	watched.watch.mu.Lock()
	defer watched.watch.mu.Unlock()
	return slices.Sorted(maps.Keys(watched.watch.unseen))
}

// adoptChanges makes the changes in a copy of a plan point at the copy.
func (p *Plan) adoptChanges() {
	p.changes, p.drift, p.deferred = slices.Clone(p.changes), slices.Clone(p.drift), slices.Clone(p.deferred)
	p.outputs, p.checks, p.invocations = slices.Clone(p.outputs), slices.Clone(p.checks), slices.Clone(p.invocations)
	for i, call := range p.invocations {
		p.invocations[i].config = new(*call.config)
	}
	for _, d := range p.deltas() {
		d.plan = p
	}
	for i := range p.checks {
		p.checks[i].plan = p
	}
}

type watch struct {
	mu     sync.Mutex
	unseen map[string]bool
}

// origin ties a value to the watch on its plan. The subject is a key of secrets.marked.
type origin struct {
	watch   *watch
	subject string
}

func (w *watch) on(subject string) *origin {
	if w == nil {
		return nil
	}
	return &origin{w, subject}
}

func (o *origin) noteUnseen() {
	if o == nil {
		return
	}
	o.watch.mu.Lock()
	defer o.watch.mu.Unlock()
	o.watch.unseen[addressOf(o.subject)] = true
}

// addressOf spells a key of secrets.marked as a rule would.
func addressOf(subject string) string {
	if strings.HasPrefix(subject, outputPrefix) || strings.HasPrefix(subject, variablePrefix) {
		return strings.Replace(subject, " ", ".", 1)
	}
	return subject
}
