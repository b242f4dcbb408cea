package daemon

import (
	"bufio"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/spvd/spvd/client/files"
)

// peerView tells whether the process behind conn has this one's mounts,
// and if not, the identity of what it means by folder, where that can be seen.
func peerView(conn net.Conn, folder string) (same bool, folderID string) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return true, ""
	}
	var peer *unix.Ucred
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	if peer == nil || peer.Pid == 0 { // It has no number here, so it is outside this container.
		return false, ""
	}
	process := "/proc/" + strconv.Itoa(int(peer.Pid))
	if theirs, known := firstMount(process); !known {
		return true, "" // There is no /proc, or the process that connected has left it to a child.
	} else if ours, _ := firstMount("/proc/self"); theirs == ours {
		return true, ""
	}
	return false, folderIn(process+"/root", folder)
}

// firstMount begins with a number that no mount of another container has. Unlike the
// name of a namespace, it can be read of any process.
func firstMount(process string) (line string, known bool) {
	file, err := os.Open(process + "/mountinfo")
	if err != nil {
		return "", false
	}
	defer file.Close()
	line, _ = bufio.NewReader(file).ReadString('\n')
	return line, true
}

// folderIn returns the identity of folder for a process with the given root, or "".
func folderIn(root, folder string) string {
	top, err := os.OpenFile(root, unix.O_PATH, 0)
	if err != nil {
		return ""
	}
	defer top.Close()
	found, err := unix.Openat2(int(top.Fd()), folder, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err != nil {
		return ""
	}
	defer unix.Close(found)
	stamp, err := files.StampOf("/proc/self/fd/" + strconv.Itoa(found))
	if err != nil {
		return ""
	}
	return stamp.ID().String()
}
