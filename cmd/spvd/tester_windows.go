package main

import (
	"os/exec"
	"strconv"
)

// cancelWithChildren makes the end of program's context kill all that it has started.
func cancelWithChildren(program *exec.Cmd) {
	program.Cancel = func() error {
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(program.Process.Pid)).Run()
	}
}
