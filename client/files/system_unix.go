//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func abs(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + "/" + path
	}
	if !strings.Contains(path, "/..") {
		return filepath.Clean(path), nil
	}
	walked := "/"
	for name := range strings.SplitSeq(path, "/") {
		if name == ".." {
			if info, err := os.Lstat(walked); err == nil && isLink(info.Mode()) {
				if walked, err = filepath.EvalSymlinks(walked); err != nil {
					return "", failure("resolve", path, err)
				}
			}
		}
		walked = filepath.Join(walked, name)
	}
	return walked, nil
}

func resolveExisting(path string) (string, error) { return filepath.EvalSymlinks(path) }

func isLink(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }

// OpenFile is os.OpenFile for what should be a regular file. It never waits for a pipe's other end, and
// does not offer the file to the runtime's poller, which refuses it, and whose start is a fair part of a short run.
func OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	fd, err := open(path, flag, mode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func open(path string, flag int, mode fs.FileMode) (fd int, err error) {
	if flag&os.O_EXCL == 0 { // A file that is made anew is no pipe.
		flag |= unix.O_NONBLOCK
	}
	err = uninterrupted(func() error {
		fd, err = unix.Open(path, flag|unix.O_NOCTTY|unix.O_CLOEXEC, uint32(mode.Perm()))
		return err
	})
	if err == nil && flag&unix.O_NONBLOCK != 0 {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flag&os.O_APPEND) // A regular file hardly heeds the flag, but the poller would.
	}
	return fd, failure("open", path, err)
}

func openShared(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY, 0) }

func openFolder(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func stampOf(path string) (Stamp, error) {
	var s unix.Stat_t
	if err := uninterrupted(func() error { return unix.Stat(path, &s) }); err != nil {
		return Stamp{}, err
	}
	return Stamp{
		Size: s.Size, Modified: s.Mtim.Nano(), Changed: s.Ctim.Nano(),
		Device: uint64(s.Dev), Number: s.Ino, //nolint:unconvert // Its type differs by system.
		Regular: s.Mode&unix.S_IFMT == unix.S_IFREG, Folder: s.Mode&unix.S_IFMT == unix.S_IFDIR,
	}, nil
}

// View is equal for two processes of a machine if every path means the same to both.
// It names the root folder and, on Linux, the set of mounts. Containers differ in these.
func View() string {
	root, _ := stampOf("/")
	mounts, _ := stampOf("/proc/self/ns/mnt")
	return root.ID().String() + " " + strconv.FormatUint(mounts.Number, 10)
}

// OwnerOf returns the user that a file belongs to, and whether that is this process's.
func OwnerOf(info fs.FileInfo) (uid int, own bool) {
	uid = int(info.Sys().(*syscall.Stat_t).Uid)
	return uid, uid == os.Geteuid()
}

var umaskLock sync.Mutex

// Umask returns this process's umask. It can be read only by setting it, so a
// file that is created at the same moment is private.
func Umask() fs.FileMode {
	umaskLock.Lock()
	defer umaskLock.Unlock()
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}

// isStream also holds for a descriptor's name: it may lead to a regular file, but one that its holder has open.
func isStream(path string, info fs.FileInfo) bool {
	if info == nil {
		return false
	}
	folder := filepath.Dir(path)
	return info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice|fs.ModeSocket) != 0 ||
		folder == "/dev/fd" || strings.HasPrefix(folder, "/proc/") && strings.HasSuffix(folder, "/fd")
}

func checkWritable(path string, info fs.FileInfo) error {
	if info.Mode()&0o222 == 0 {
		return ErrReadOnly
	}
	return syscall.Access(path, unix.W_OK)
}

// keepOwner does what it may: only root can give a file away, and others choose among their groups.
func keepOwner(file *os.File, old fs.FileInfo) {
	owner := old.Sys().(*syscall.Stat_t)
	if file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		_ = file.Chown(-1, int(owner.Gid))
	}
}

// rename spares the look at the target that os.Rename takes first.
func rename(from, to string) error { return syscall.Rename(from, to) }

// onlyInPlace tells whether err comes of a folder that cannot be changed, or of a file that is a mount point.
func onlyInPlace(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) ||
		errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EXDEV)
}

// StandIn returns the file to run or load so that the one at path can still be upgraded. Here that is the file itself.
func StandIn(path string) string { return path }

// InUse tells whether err may go away once another program has closed the file. That happens on Windows only.
func InUse(error) bool { return false }
