//go:build unix

package files

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"
)

// descriptor is a file that one goroutine reads through and closes. To make an os.File takes longer than to read a small one.
type descriptor struct {
	fd   int
	left int64 // Of the size that it had when it was opened.
}

// openToRead is openRegular for such a file.
func openToRead(path string) (_ io.ReadCloser, size int64, err error) {
	fd, err := open(path, unix.O_RDONLY, 0)
	if err != nil {
		return nil, 0, err
	}
	var s unix.Stat_t
	if err = uninterrupted(func() error { return unix.Fstat(fd, &s) }); err == nil && s.Mode&unix.S_IFMT != unix.S_IFREG {
		err = ErrNotRegular
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, 0, failure("open", path, err)
	}
	return &descriptor{fd, s.Size}, s.Size, nil
}

func (d *descriptor) Read(into []byte) (n int, err error) {
	err = uninterrupted(func() error {
		n, err = unix.Read(d.fd, into[:min(len(into), 1<<30)]) // macOS refuses 2 GB.
		return err
	})
	if err != nil {
		return 0, err
	}
	// A read that stops short, just where the file should end, needs no other to confirm that.
	if d.left -= int64(n); n < len(into) && (n == 0 || d.left == 0) {
		return n, io.EOF
	}
	return n, nil
}

func (d *descriptor) Close() error { return unix.Close(d.fd) }

// uninterrupted repeats a system call that a signal has cut short. FUSE and network file systems let signals through.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
