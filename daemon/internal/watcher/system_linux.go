package watcher

import "golang.org/x/sys/unix"

// onNetwork tells whether another machine can change folder behind the kernel's back.
// FUSE stands for sshfs and virtiofs, and 9P for the Windows drives of WSL.
func onNetwork(folder string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(folder, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC:
		return true
	}
	return false
}

func openNotifier(l listener) (notifier, error) { return openFSNotifier(l) }
