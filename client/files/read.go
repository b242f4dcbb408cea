package files

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// ErrNotRegular refuses a folder, pipe, socket or device where a file is wanted.
	ErrNotRegular = errors.New("not a regular file")
	// ErrTooLarge refuses a file that is past the reader's limit.
	ErrTooLarge = errors.New("file too large")
)

// Open opens a regular file for reading. It never waits for a pipe's writer, and
// lets others write, rename and delete the file meanwhile.
func Open(path string) (*os.File, error) {
	file, _, err := openRegular(path)
	return file, err
}

func openRegular(path string) (file *os.File, size int64, err error) {
	if file, err = openShared(path); err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !isRegular(info.Mode()) {
		err = ErrNotRegular
	}
	if err != nil {
		file.Close()
		return nil, 0, failure("open", path, err)
	}
	return file, info.Size(), nil
}

// isRegular counts in the placeholders of OneDrive and of virtual checkouts, which Go calls irregular.
func isRegular(mode fs.FileMode) bool { return mode.Type()&^fs.ModeIrregular == 0 }

// Read returns what a regular file holds, unless that is more than limit bytes.
func Read(path string, limit int64) ([]byte, error) { return ReadInto(new(bytes.Buffer), path, limit) }

// ReadInto is Read that returns the end of buffer, to which it has added the content.
func ReadInto(buffer *bytes.Buffer, path string, limit int64) ([]byte, error) {
	file, size, err := openToRead(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start := buffer.Len()
	if size <= limit {
		// Grow would clear the new memory without a pause, and a collection would spin waiting for it.
		if room := int(size) + bytes.MinRead; room > buffer.Available() {
			*buffer = *bytes.NewBuffer(append(make([]byte, 0, start+room), buffer.Bytes()...))
		}
		size, err = buffer.ReadFrom(io.LimitReader(file, limit+1))
	}
	if size > limit {
		err = ErrTooLarge
	}
	if err != nil {
		buffer.Truncate(start)
		return nil, failure("read", path, err)
	}
	return buffer.Bytes()[start:], nil
}

// ReadDir is os.ReadDir, but lets others rename and delete the folder meanwhile.
func ReadDir(path string) ([]fs.DirEntry, error) {
	folder, err := openFolder(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Holds tells whether path is a regular file with exactly this content.
func Holds(path string, content []byte) bool {
	file, size, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var buffer [32 << 10]byte // Fresh memory for the whole file would cost more than reading it.
	for same := size <= int64(len(content)); same; {
		n, err := file.Read(buffer[:])
		if content, same = bytes.CutPrefix(content, buffer[:n]); err != nil {
			return err == io.EOF && len(content) == 0
		}
	}
	return false
}

// Stamp is the part of a file's status that changes when it is written or replaced,
// even if its size and time are kept.
type Stamp struct {
	Size           int64
	Modified       int64 // In nanoseconds since 1970.
	Changed        int64 // Likewise. Tools that restore a file's time cannot restore this one.
	Device, Number uint64
	Regular        bool
	Folder         bool
}

// StampOf returns the stamp of what path leads to.
func StampOf(path string) (Stamp, error) {
	stamp, err := stampOf(path)
	return stamp, failure("stat", path, err)
}

// ID is the same for all names of one file or folder, hard links and bind mounts included.
type ID struct{ Device, Number uint64 }

func (id ID) String() string {
	return strconv.FormatUint(id.Device, 10) + ":" + strconv.FormatUint(id.Number, 10)
}

// ID returns the identity of the stamped file, which no write changes.
func (s Stamp) ID() ID { return ID{s.Device, s.Number} }

// SameFile tells whether two stamps are of one file or folder, whatever was written in between.
func (s Stamp) SameFile(other Stamp) bool { return s.ID() == other.ID() }

// Recent tells whether a write at the time now could leave the stamp as it is,
// because the file system's clock need not have stepped since the last one.
func (s Stamp) Recent(now time.Time) bool {
	const coarsestClock = 2 * time.Second // That of FAT.
	return now.Sub(time.Unix(0, s.Changed)).Abs() <= coarsestClock
}
