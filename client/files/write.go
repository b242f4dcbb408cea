package files

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
)

// ErrReadOnly refuses to replace or delete a file that is marked so, as version control
// marks those that are not checked out. It holds for root too.
var ErrReadOnly = errors.New("the file is read-only")

// Writer writes outputs as other tools do: through links, never over a read-only
// file, and with the old file's mode. Where the folder allows it, a file is also
// replaced whole or not at all. The zero value is ready to use.
type Writer struct {
	// Umask, if set, stands in for this process's own in the modes of new files and folders.
	Umask *fs.FileMode
	// KeepEqual makes Write leave a file untouched that is right already. Otherwise it gets a new time.
	KeepEqual bool
	// Streams lets an output be a pipe or a device, such as /dev/stdout. Writing may then block.
	Streams bool
	// Patience is how long to wait, on Windows, for a program that has the file open. Zero means 2 s.
	Patience time.Duration
	// Owner, if set, names a writer that never writes one file twice at a time. Its next try clears away what a crash left.
	Owner string
}

// draftOf returns the name under which path is written first.
func (w Writer) draftOf(path string) string {
	number := rand.Uint64()
	if w.Owner != "" {
		number = xxhash.Sum64String(w.Owner + "\x00" + path)
	}
	folder, _ := filepath.Split(path)
	return folder + ".spvd-" + strconv.FormatUint(number, 36) + ".tmp"
}

// Write makes content that of the file at path, whose folder must exist.
func (w Writer) Write(path string, content []byte) error {
	isRight := func() bool { return w.KeepEqual && Holds(path, content) }
	return failure("write", path, w.copy(path, bytes.NewReader(content), isRight))
}

// Create is Write, but quicker if there is no such file yet, and slower if there is.
func (w Writer) Create(path string, content []byte) error {
	if w.Umask == nil && createWhole(path, content) {
		return nil
	}
	return w.Write(path, content)
}

// Copy is Write for a stream. It does not compare.
func (w Writer) Copy(path string, content io.Reader) error {
	return failure("write", path, w.copy(path, content, func() bool { return false }))
}

// copy asks isRight only about a file that exists.
func (w Writer) copy(path string, content io.Reader, isRight func() bool) error {
	for range maxLinks {
		old, err := os.Lstat(path)
		switch {
		case w.Streams && isStream(path, old):
			return writeStream(path, content)
		case errors.Is(err, fs.ErrNotExist):
			return w.replace(path, nil, content)
		case err != nil:
			return err
		case old.IsDir():
			return syscall.EISDIR
		case IsLink(old.Mode()):
			target, err := linkTarget(path)
			if err == nil {
				path = target
				continue
			} else if !isRegular(old.Mode()) {
				return err
			}
		case !isRegular(old.Mode()):
			return ErrNotRegular
		}
		if isRight() {
			return nil
		} else if err := checkWritable(path, old); err != nil {
			return err
		}
		return w.replace(path, old, content)
	}
	return syscall.ELOOP
}

// replace writes a draft beside path and renames it. old describes the file that is there, if any.
func (w Writer) replace(path string, old fs.FileInfo, content io.Reader) error {
	name := w.draftOf(path)
	draft, err := w.create(name, old)
	if errors.Is(err, fs.ErrExist) && os.Remove(name) == nil {
		draft, err = w.create(name, old)
	}
	if old != nil && onlyInPlace(err) {
		return w.overwrite(path, content)
	} else if err != nil {
		return err
	}
	if err = fill(draft, content); err == nil {
		if err = w.patiently(func() error { return rename(name, path) }); err == nil {
			return nil
		} else if old != nil && onlyInPlace(err) && !InUse(err) {
			err = w.overwriteFrom(name, path)
		}
	}
	_ = os.Remove(name)
	return err
}

func (w Writer) create(path string, old fs.FileInfo) (*os.File, error) {
	mode := w.mask(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	if old != nil {
		keepOwner(file, old)
	}
	if old != nil || w.Umask != nil {
		_ = file.Chmod(mode) // Some file systems have no modes.
	}
	return file, nil
}

func (w Writer) mask(mode fs.FileMode) fs.FileMode {
	if w.Umask == nil {
		return mode
	}
	return mode &^ *w.Umask
}

func (w Writer) overwriteFrom(draft, path string) error {
	content, err := os.Open(draft)
	if err != nil {
		return err
	}
	defer content.Close()
	return w.overwrite(path, content)
}

func (w Writer) overwrite(path string, content io.Reader) error {
	var file *os.File
	err := w.patiently(func() (err error) {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
		return err
	})
	if err != nil {
		return err
	}
	return fill(file, content)
}

func writeStream(path string, content io.Reader) error {
	stream, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_ = stream.Truncate(0) // Only a descriptor's file has a length.
	return fill(stream, content)
}

func fill(file *os.File, content io.Reader) error {
	if _, err := io.Copy(file, content); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}

// MakeFolders creates the folder at path, and those above it that are missing.
// Where a dangling link is in the way, it creates what that points to.
func (w Writer) MakeFolders(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() || w.Umask == nil && os.Mkdir(path, 0o777) == nil {
		return nil
	}
	return w.makeFolders(Real(path))
}

func (w Writer) makeFolders(path string) error {
	mode := w.mask(0o777)
	err := os.Mkdir(path, mode)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = w.makeFolders(parent); err == nil {
			err = os.Mkdir(path, mode)
		}
	}
	info, statErr := os.Stat(path)
	switch {
	case statErr != nil:
		return err
	case !info.IsDir():
		return failure("mkdir", path, syscall.ENOTDIR)
	case err == nil && w.Umask != nil && info.Mode().Perm() != mode:
		_ = os.Chmod(path, mode|info.Mode()&fs.ModeSetgid) // Some file systems have no modes.
	}
	return nil
}

// Remove deletes a file, or a link itself, but neither a read-only file nor a folder.
// It is no error if there is none.
func (w Writer) Remove(path string) error {
	old, err := os.Lstat(path)
	switch {
	case err != nil:
	case old.IsDir():
		err = syscall.EISDIR
	case old.Mode().IsRegular() && old.Mode()&0o222 == 0:
		err = ErrReadOnly
	default:
		err = w.patiently(func() error { return os.Remove(path) })
	}
	if Absent(err) {
		return nil
	}
	return failure("remove", path, err)
}

// RemoveEmptyFolder deletes a folder if it is empty and no link, and tells whether it is gone.
func (w Writer) RemoveEmptyFolder(path string) bool {
	info, err := os.Lstat(path)
	if err == nil {
		if IsLink(info.Mode()) {
			return false
		}
		err = w.patiently(func() error { return syscall.Rmdir(path) })
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// patiently repeats try while another program's use of the file makes it fail.
func (w Writer) patiently(try func() error) error {
	left := cmp.Or(w.Patience, 2*time.Second)
	for wait := time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		err := try()
		if left -= wait; !InUse(err) || left < 0 {
			return err
		}
		time.Sleep(wait)
	}
}
