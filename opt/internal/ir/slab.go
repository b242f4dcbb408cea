package ir

const slabChunk = 1024

// Slab hands out memory that never moves, and takes it all back at once.
type Slab[T any] struct {
	chunks  []*[slabChunk]T
	used    int // How many chunks.
	current *[slabChunk]T
	free    uint // How many elements at its end.
}

func (s *Slab[T]) nextChunk() {
	if s.used == len(s.chunks) {
		s.chunks = append(s.chunks, new([slabChunk]T))
	}
	s.current, s.free = s.chunks[s.used], slabChunk
	s.used++
}

// Make returns n elements with unspecified contents. Appending to them copies.
func (s *Slab[T]) Make(n int) []T {
	if uint(n) >= s.free {
		if n > slabChunk/4 {
			return make([]T, n)
		}
		s.nextChunk()
	}
	start := slabChunk - s.free
	s.free -= uint(n)
	return s.current[start : start+uint(n) : start+uint(n)]
}

// one returns an element with unspecified contents.
func (s *Slab[T]) one() *T {
	if s.free == 0 {
		s.nextChunk()
	}
	s.free--
	return &s.current[^s.free%slabChunk]
}

// New returns a pointer to a copy of value.
func (s *Slab[T]) New(value T) *T {
	made := s.one()
	*made = value
	return made
}

// Copy returns a copy of values.
func (s *Slab[T]) Copy(values []T) []T {
	made := s.Make(len(values))
	for i, value := range values { //nolint:staticcheck // For so few, the call that copy makes costs more.
		made[i] = value
	}
	return made
}

// Append is append for a list that lives in the slab, or may move there.
func (s *Slab[T]) Append(list []T, values ...T) []T {
	if n := len(list) + len(values); n > cap(list) {
		list = append(s.Make(2 * n)[:0], list...)
	}
	return append(list, values...)
}

// Reset takes back everything that was handed out.
func (s *Slab[T]) Reset() { s.used, s.free = 0, 0 }

// Emptied returns a list with room for n values, in the memory of scratch if that is large enough.
// To grow a long list by appending would leave four times its size behind, in old copies.
func Emptied[T any](scratch []T, n int) []T {
	if n > cap(scratch) {
		return make([]T, 0, max(n+n/8, min(4*cap(scratch), 1<<15)))
	}
	return scratch[:0]
}

// Zeroed returns n zero values, in the memory of scratch if that is large enough.
// It clears new memory too: a page that is read before it is written faults twice.
func Zeroed[T any](scratch []T, n int) []T {
	zeros := Emptied(scratch, n)[:n]
	clear(zeros)
	return zeros
}

// appendDoubling is append for a list that may get long, and whose length is not known beforehand.
func appendDoubling[T any](list []T, value T) []T {
	if len(list) == cap(list) {
		list = append(make([]T, 0, 2*len(list)+2), list...)
	}
	return append(list, value)
}
