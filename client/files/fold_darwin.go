package files

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Fold returns the key under which paths that the system takes for one compare equal.
// APFS and HFS+ ignore case, by default, and how an accented letter is composed.
func Fold(path string) string { return strings.ToLower(strings.ToUpper(norm.NFD.String(path))) }
