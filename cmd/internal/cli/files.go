package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// maxModuleSize repeats opt.MaxModuleSize, which spvd-opt does not link.
const maxModuleSize = 256 << 20

var errTooLarge = errors.New("larger than the limit of 256 MiB")

// InputName returns what messages call the input path.
func InputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// FileError returns err as "name: cause", without the system call and path that os adds.
func FileError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// ReadModule reads the file at path, or standard input for "-", unless it is
// too large to be a module. An error names the file.
func ReadModule(path string) ([]byte, error) { return ReadModuleInto(new(bytes.Buffer), path) }

// ReadModuleInto is ReadModule with the module's room taken from the end of buffer.
func ReadModuleInto(buffer *bytes.Buffer, path string) ([]byte, error) {
	module, err := readModule(buffer, path)
	if err != nil {
		return nil, FileError(InputName(path), err)
	}
	return module, nil
}

func readModule(buffer *bytes.Buffer, path string) (_ []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if info.Size() > maxModuleSize {
		return nil, errTooLarge
	}
	start := buffer.Len()
	buffer.Grow(int(info.Size()) + bytes.MinRead)
	if size, err := buffer.ReadFrom(io.LimitReader(file, maxModuleSize+1)); err != nil {
		return nil, err
	} else if size > maxModuleSize {
		return nil, errTooLarge
	}
	return buffer.Bytes()[start:], nil
}

// WriteFile writes data to path, or to standard output for "-". A file is
// replaced whole or left as it was. An error names the file.
func WriteFile(path string, data []byte) error { return CopyToFile(path, bytes.NewReader(data)) }

// CopyToFile is WriteFile for a stream.
func CopyToFile(path string, content io.Reader) error {
	if path == "-" {
		if _, err := io.Copy(os.Stdout, content); err != nil {
			return FileError("standard output", err)
		}
	} else if err := copyToFile(path, content); err != nil {
		return FileError(path, err)
	}
	return nil
}

func copyToFile(path string, content io.Reader) error {
	old, err := os.Lstat(path)
	switch {
	case err != nil:
		return replace(path, nil, content)
	case old.Mode().IsRegular():
		return replace(path, old, content)
	}
	// A link stays a link. Those such as /dev/stdout lead to a file that someone else has open.
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path && !isDevicePath(path) {
		return copyToFile(target, content)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	return fill(file, content)
}

func isDevicePath(path string) bool {
	folder := filepath.Dir(path)
	return folder == "/dev" || folder == "/dev/fd" || folder == "/proc/self/fd"
}

// replace writes a new file beside path and renames it, with the mode of old if there is one.
func replace(path string, old fs.FileInfo, content io.Reader) error {
	folder, _ := filepath.Split(path)
	draft := folder + ".spvd-" + strconv.FormatUint(rand.Uint64(), 36) + ".tmp"
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	if err = fill(file, content); err == nil {
		err = rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

func fill(file *os.File, content io.Reader) error {
	if _, err := io.Copy(file, content); err != nil {
		file.Close()
		return err
	}
	return file.Close()
}
