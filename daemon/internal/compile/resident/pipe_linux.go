package resident

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// widen lets a pipe take most units at once, so that its two ends need not take turns. It may fail.
func widen(pipe io.Writer) {
	if raw, err := pipe.(syscall.Conn).SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { _, _ = unix.FcntlInt(descriptor, unix.F_SETPIPE_SZ, 256<<10) })
	}
}
