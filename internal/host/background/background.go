// Package background runs work whose result is needed later, or not at all.
package background

import (
	"context"
	"sync"
)

// Task is work that has been started.
type Task[T any] struct {
	result func() (T, error)
	cancel context.CancelFunc
}

// Start begins work. The caller must call Abandon in the end.
func Start[T any](ctx context.Context, work func(context.Context) (T, error)) Task[T] {
	ctx, cancel := context.WithCancel(ctx)
	task := Task[T]{cancel: cancel, result: sync.OnceValues(func() (T, error) { return work(ctx) })}
	go func() { _, _ = task.result() }() // Wait has the result
	return task
}

// Wait returns the result, as often as it is asked.
func (t Task[T]) Wait() (T, error) { return t.result() }

// Abandon cancels the work, and returns once it has ended.
func (t Task[T]) Abandon() {
	t.cancel()
	_, _ = t.result()
}

// Interruptibly gives up when ctx ends, on work that cannot be stopped. That work then goes on.
func Interruptibly[T any](ctx context.Context, work func() (T, error)) (nothing T, _ error) {
	result, done := sync.OnceValues(work), make(chan struct{})
	go func() {
		defer close(done)
		_, _ = result()
	}()
	select {
	case <-done:
		return result()
	case <-ctx.Done():
		return nothing, context.Cause(ctx)
	}
}

// Go begins work that goes on even after ctx has ended. Calling stop cancels it, and returns once it has ended.
func Go(ctx context.Context, work func(context.Context)) (stop func()) {
	return Start(context.WithoutCancel(ctx), func(ctx context.Context) (struct{}, error) {
		work(ctx)
		return struct{}{}, nil
	}).Abandon
}
