package ir

const slabChunk = 1024

// Slab hands out memory that never moves, and takes it all back at once.
type Slab[T any] struct {
	chunks [][]T
	used   int // How many chunks.
	free   []T
}

// Make returns n elements with unspecified contents. Appending to them copies.
func (s *Slab[T]) Make(n int) []T {
	if n > len(s.free) {
		if n > slabChunk/4 {
			return make([]T, n)
		}
		if s.used == len(s.chunks) {
			s.chunks = append(s.chunks, make([]T, slabChunk))
		}
		s.free = s.chunks[s.used]
		s.used++
	}
	made := s.free[:n:n]
	s.free = s.free[n:]
	return made
}

// New returns a pointer to a copy of value.
func (s *Slab[T]) New(value T) *T {
	made := &s.Make(1)[0]
	*made = value
	return made
}

// Copy returns a copy of values.
func (s *Slab[T]) Copy(values []T) []T {
	made := s.Make(len(values))
	copy(made, values)
	return made
}

// Reset takes back everything that was handed out.
func (s *Slab[T]) Reset() { s.used, s.free = 0, nil }
