package ir

import "unsafe"

// prefetch asks for a range of memory to be brought into the cache, and does not wait for it.
// That is only a hint, so the range may go past the end of an object. Go has no other way to give it.
//
//go:noescape
func prefetch(base unsafe.Pointer, offset, size int)
