//go:build !linux

package files

// createWhole needs files without names, which only Linux has.
func createWhole(string, []byte) bool { return false }
