//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes the end of program's context kill all that it has started.
func cancelWithChildren(program *exec.Cmd) {
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	program.Cancel = func() error { return syscall.Kill(-program.Process.Pid, syscall.SIGKILL) }
}
