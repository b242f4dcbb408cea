package shelf

import (
	"errors"
	"os"
)

// Windows has no shelf: virus scanners look at a file after each write, and leave a pipe alone.
const supported = false

func isPrivate(string) bool  { return false }
func lock(*os.File) error    { return errors.ErrUnsupported }
func isLocked(*os.File) bool { return false }
