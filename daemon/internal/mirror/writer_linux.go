package mirror

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/spvd/spvd/client/files"
)

// openForWriting asks for a read lease, which the kernel refuses while anyone has the file open for
// writing, and gives it back at once. NFS and SMB refuse it for other reasons, and so say nothing.
func openForWriting(path string) bool {
	file, err := files.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	if _, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // Close would leave it to a child that is being started.
	}
	return errors.Is(err, unix.EAGAIN)
}
