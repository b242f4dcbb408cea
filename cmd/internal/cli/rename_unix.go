//go:build unix

package cli

import "syscall"

// rename spares the look at the target that os.Rename takes first.
func rename(from, to string) error { return syscall.Rename(from, to) }
