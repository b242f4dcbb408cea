//go:build unix

package shelf

import (
	"errors"
	"os"
	"syscall"

	"github.com/spvd/spvd/client/files"
)

// Supported tells whether this system has a shelf.
const Supported = true

// isPrivate tells whether only this user can have put files into dir.
func isPrivate(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && isOwn(info) && info.Mode()&0o022 == 0
}

func isOwn(info os.FileInfo) bool {
	_, own := files.OwnerOf(info)
	return own
}

// lock lasts until this process closes the file, or dies.
func lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

// isLocked tells whether file is this user's, and its daemon is alive.
func isLocked(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && isOwn(info) && errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
