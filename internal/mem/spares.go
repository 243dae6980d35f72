package mem

// Spares keeps a few freed values for one thread, so that a hot path seldom reaches the allocator.
type Spares[T any] struct {
	count int
	kept  [64]*T
}

// Get gives a value with arbitrary contents, or nil.
func (s *Spares[T]) Get() *T {
	if s.count == 0 {
		return New[T]()
	}
	s.count--
	return s.kept[s.count&63]
}

// Put takes a value from New, or from any thread's Get.
func (s *Spares[T]) Put(p *T) {
	if s.count == len(s.kept) {
		Free(p)
		return
	}
	s.kept[s.count&63] = p
	s.count++
}

// Release frees what is kept.
func (s *Spares[T]) Release() {
	for s.count > 0 {
		Free(s.Get())
	}
}
