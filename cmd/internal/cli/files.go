package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spvd/spvd/client/files"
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
func FileError(name string, err error) error { return fmt.Errorf("%s: %w", name, files.Cause(err)) }

// ReadModule reads the file at path, or standard input for "-", unless it is
// too large to be a module. An error names the file.
func ReadModule(path string) ([]byte, error) {
	module, err := readModule(path)
	if err != nil {
		return nil, FileError(InputName(path), err)
	}
	return module, nil
}

func readModule(path string) (_ []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = openInput(path); err != nil {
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
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if size, err := buffer.ReadFrom(io.LimitReader(file, maxModuleSize+1)); err != nil {
		return nil, err
	} else if size > maxModuleSize {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}

// openInput takes a pipe too. A regular file is opened in the way that starts no poller.
func openInput(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return files.Open(path)
	}
	return os.Open(path)
}

// WriteFile writes data to path, or to standard output for "-". An error names the file.
func WriteFile(path string, data []byte) error { return CopyToFile(path, bytes.NewReader(data)) }

// CopyToFile is WriteFile for a stream.
func CopyToFile(path string, content io.Reader) error {
	if path == "-" {
		if _, err := io.Copy(os.Stdout, content); err != nil {
			return FileError("standard output", err)
		}
	} else if err := (files.Writer{Streams: true}).Copy(path, content); err != nil {
		return FileError(path, err)
	}
	return nil
}
