package files

import (
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// createWhole tries to make a new file that gets its name only once it is written. Unlike a
// draft, that changes the folder just once, and a crash leaves nothing. If it fails, nothing has changed.
func createWhole(path string, content []byte) bool {
	if !masksUnnamedFiles() {
		return false
	}
	folder, _ := filepath.Split(path)
	fd, err := unix.Open(folder+".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return false
	}
	written, _ := unix.Write(fd, content)
	linked := written == len(content) && link(fd, path)
	err = unix.Close(fd) // Some file systems report a failed write only now.
	if linked && err == nil {
		announce(path)
	} else if linked {
		_ = unix.Unlink(path)
	}
	return linked && err == nil
}

// masksUnnamedFiles tells whether Linux is 6.0 or later. Before, such a file escaped the umask on file systems without ACLs.
var masksUnnamedFiles = sync.OnceValue(func() bool {
	var system unix.Utsname
	_ = unix.Uname(&system)
	major, _, _ := strings.Cut(unix.ByteSliceToString(system.Release[:]), ".")
	version, _ := strconv.Atoi(major)
	return version >= 6
})

// link goes through /proc where Linux, before 6.10, lets only root link a descriptor.
func link(fd int, path string) bool {
	return unix.Linkat(fd, "", unix.AT_FDCWD, path, unix.AT_EMPTY_PATH) == nil ||
		unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW) == nil
}

// announce closes the file under its name, which is what many who watch a folder wait for.
func announce(path string) {
	if fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
		_ = unix.Close(fd)
	}
}
