package mem

// Spares keeps a few freed values for one thread, so that a hot path seldom reaches the allocator.
type Spares[T any] struct {
	count int
	kept  [64]*T
}

// Get gives a value with arbitrary contents, or nil.
func (s *Spares[T]) Get() *T {
	if s.Holds() {
		return s.Take()
	}
	return New[T]()
}

// Put takes a value from New, or from any thread's Get.
func (s *Spares[T]) Put(p *T) {
	if s.HasRoom() {
		s.Keep(p)
	} else {
		Free(p)
	}
}

// Take follows Holds, and Keep follows HasRoom. None of them makes a call.

func (s *Spares[T]) Holds() bool   { return s.count != 0 }
func (s *Spares[T]) HasRoom() bool { return s.count != len(s.kept) }

func (s *Spares[T]) Take() *T {
	s.count--
	return s.kept[s.count&63]
}

func (s *Spares[T]) Keep(p *T) {
	s.kept[s.count&63] = p
	s.count++
}

// Release frees what is kept.
func (s *Spares[T]) Release() {
	for s.count > 0 {
		Free(s.Get())
	}
}
