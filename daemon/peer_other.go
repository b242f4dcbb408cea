//go:build unix && !linux && !darwin

package daemon

// peerIsOwner has no way to ask. The permissions of the socket and its folder keep other users out.
func peerIsOwner(int) bool { return true }
