//go:build !amd64

package ir

import "unsafe"

func prefetch(unsafe.Pointer, int, int) {}
