package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// abs needs no look at the disk: Windows removes ".." from a path before it follows any link.
func abs(path string) (string, error) { return filepath.Abs(path) }

// resolveExisting also undoes short names, substituted and mapped drives, and the wrong case.
func resolveExisting(path string) (string, error) {
	handle, err := openHandle(path, 0)
	if err != nil {
		return "", err
	}
	defer windows.Close(handle)
	name := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(handle, &name[0], uint32(len(name)), 0); err != nil {
		return "", err
	}
	final := strings.TrimPrefix(windows.UTF16ToString(name), `\\?\`)
	if share, ok := strings.CutPrefix(final, `UNC\`); ok {
		final = `\\` + share
	}
	return filepath.Clean(final), nil
}

// isLink relies on how Go shows a junction: as irregular, and not as a folder. The placeholder
// of a file in OneDrive looks the same, and behaves like a link that leads to a regular file.
func isLink(mode fs.FileMode) bool {
	return mode&fs.ModeSymlink != 0 || mode.Type() == fs.ModeIrregular
}

// OpenFile is os.OpenFile for what should be a regular file.
func OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, mode)
}

// openHandle takes long paths, as Go's runtime turns them on for the whole process.
func openHandle(path string, access uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(name, access, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}

func openShared(path string) (*os.File, error) {
	handle, err := openHandle(path, windows.GENERIC_READ)
	if err != nil {
		return nil, failure("open", path, err)
	}
	return os.NewFile(uintptr(handle), path), nil
}

func openToRead(path string) (io.ReadCloser, int64, error) { return openRegular(path) }

func openFolder(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return nil, failure("open", path, syscall.ENOTDIR)
	}
	return openShared(path)
}

func stampOf(path string) (Stamp, error) {
	handle, err := openHandle(path, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return Stamp{}, err
	}
	defer windows.Close(handle)
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Stamp{}, err
	}
	var basic struct { // FILE_BASIC_INFO
		_                                [0]int64
		created, read, modified, changed windows.Filetime
		attributes, _                    uint32
	}
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err != nil || basic.changed == (windows.Filetime{}) { // FAT keeps no such time.
		basic.changed = info.LastWriteTime
	}
	folder := info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0
	return Stamp{
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: info.LastWriteTime.Nanoseconds(), Changed: basic.changed.Nanoseconds(),
		Device: uint64(info.VolumeSerialNumber), Number: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		Regular: !folder, Folder: folder,
	}, nil
}

// View returns "": a container on Windows has pipes of its own, so it reaches no daemon outside.
func View() string { return "" }

// Umask returns 0: new files take their access lists from their folder.
func Umask() fs.FileMode { return 0 }

// isStream holds for NUL, CON, pipes and the like, whose full names are in the namespace of devices.
func isStream(path string, _ fs.FileInfo) bool {
	full, _ := filepath.Abs(path)
	return strings.HasPrefix(full, `\\.\`) && !strings.Contains(full, ":")
}

func checkWritable(_ string, info fs.FileInfo) error {
	if info.Mode()&0o222 == 0 {
		return ErrReadOnly
	}
	return nil
}

func keepOwner(*os.File, fs.FileInfo) {}

func rename(from, to string) error { return os.Rename(from, to) }

// onlyInPlace tells whether err comes of a folder that cannot be changed.
func onlyInPlace(err error) bool { return errors.Is(err, fs.ErrPermission) }

// InUse tells whether err may go away once another program, such as a game or a virus scanner,
// has closed the file. Windows denies access to one who would replace a file that is open.
func InUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) ||
		errors.Is(err, windows.ERROR_LOCK_VIOLATION) || errors.Is(err, windows.ERROR_USER_MAPPED_FILE) ||
		errors.Is(err, windows.ERROR_DELETE_PENDING)
}
