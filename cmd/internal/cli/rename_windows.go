package cli

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// rename waits a while for a reader of the target, such as a game or a virus
// scanner: Windows does not replace a file that is open.
func rename(from, to string) error {
	for wait := time.Millisecond; ; wait *= 2 {
		err := os.Rename(from, to)
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !inUse || wait > time.Second {
			return err
		}
		time.Sleep(wait)
	}
}
