//go:build !linux

package daemon

import "net"

// peerView has nothing to ask: containers on macOS and Windows reach no daemon outside them.
func peerView(net.Conn, string) (same bool, folderID string) { return true, "" }
