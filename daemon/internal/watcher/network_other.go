//go:build !linux

package watcher

// onNetwork leaves network folders to the routine scan and to Options.Poll.
func onNetwork(string) bool { return false }
