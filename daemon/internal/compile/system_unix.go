//go:build unix

package compile

import (
	"os"
	"syscall"
	"time"
)

// endBy ends this process by a signal, as the compiler was ended. For one that
// Go would answer with a stack trace, it returns the status that a shell reports.
func endBy(signal syscall.Signal) int {
	switch signal {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		_ = syscall.Kill(os.Getpid(), signal)
		time.Sleep(time.Second) // Another thread may be the one to take it.
	}
	return 128 + int(signal)
}

// isOtherLauncher is false: here users make links to the launcher, which follow its upgrades.
func isOtherLauncher(string) bool { return false }
