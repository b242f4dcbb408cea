package shelf

import (
	"errors"
	"os"
)

// Windows has no shelf. Nothing shows that it gains there, where virus scanners look at written files.
const supported = false

func isPrivate(string) bool  { return false }
func lock(*os.File) error    { return errors.ErrUnsupported }
func isLocked(*os.File) bool { return false }
