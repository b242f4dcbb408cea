//go:build !windows && !darwin

package files

// Fold returns the key under which paths that the system takes for one compare equal.
func Fold(path string) string { return path }
