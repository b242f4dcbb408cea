package daemon

import "golang.org/x/sys/unix"

func peerIsOwner(socket int) bool {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	return err == nil && int(peer.Uid) == unix.Geteuid()
}
