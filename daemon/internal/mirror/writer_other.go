//go:build !linux

package mirror

// openForWriting cannot be asked here without getting in the writer's way.
func openForWriting(string) bool { return false }
