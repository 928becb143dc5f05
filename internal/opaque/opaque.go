// Package opaque lets a public type hold an internal one, which only this module's packages can take out.
// The public type embeds a [Box] under an unexported alias, so that its documentation names nothing internal.
package opaque

// Box holds a V.
type Box[V any] struct{ value *V }

func (b *Box[V]) box() *Box[V] { return b }

// Holder is a pointer to a struct that embeds a Box.
type Holder[T, V any] interface {
	*T
	box() *Box[V]
}

// Wrap returns a new T that holds value.
func Wrap[T, V any, P Holder[T, V]](value *V) P {
	wrapped := P(new(T))
	Put(wrapped, value)
	return wrapped
}

// Put makes wrapped hold value.
func Put[V, T any, P Holder[T, V]](wrapped P, value *V) { wrapped.box().value = value }

// Unwrap returns what wrapped holds, which is nil if that is nil or zero.
func Unwrap[V, T any, P Holder[T, V]](wrapped P) *V {
	if wrapped == nil {
		return nil
	}
	return wrapped.box().value
}
