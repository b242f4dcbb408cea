package files

import "strings"

// Fold returns the key under which paths that the system takes for one compare equal.
// NTFS compares names in upper case; the key is in lower case, as most names are.
func Fold(path string) string { return strings.ToLower(strings.ToUpper(path)) }
