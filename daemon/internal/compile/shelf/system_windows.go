package shelf

import (
	"errors"
	"os"
)

// Supported is false. Nothing shows that a shelf gains here, where virus scanners look at written files.
const Supported = false

func isPrivate(string) bool  { return false }
func lock(*os.File) error    { return errors.ErrUnsupported }
func isLocked(*os.File) bool { return false }
