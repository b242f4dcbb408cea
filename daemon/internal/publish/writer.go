// Package publish is the one writer of results, and keeps the record of what a mirror has written.
package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/opt"
)

// Writer writes outputs that a project's guard has accepted.
type Writer struct {
	Umask    *fs.FileMode  // That of the user who asked, if it is not this process's.
	Patience time.Duration // For a program that has the output open, on Windows. Zero is the default.
	Ledger   *Ledger       // That of the mirror which writes, if any.
	Fresh    bool          // Whether the outputs are unlikely to exist yet.
}

func (w Writer) files() files.Writer {
	writer := files.Writer{Umask: w.Umask, Patience: w.Patience, KeepEqual: true}
	if w.Ledger != nil {
		writer.Owner = w.Ledger.state.Path() + w.Ledger.table
	}
	return writer
}

// MakeFolder creates a folder, and those above it that are missing.
func (w Writer) MakeFolder(path string) error { return w.files().MakeFolders(path) }

// Write makes module the content of output, and the folders on the way to it.
// It leaves a file that is right as it is, so that build tools see no change.
func (w Writer) Write(output string, module []byte) error {
	write := files.Writer.Write
	if w.Fresh {
		write = files.Writer.Create
	}
	err := write(w.files(), output, module)
	place := output
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 5; tries++ { // A Delete may prune the new folder.
		if tries > 0 { // The output may be a link into a folder that is missing.
			place = files.Real(output)
		}
		if err = w.MakeFolder(filepath.Dir(place)); err == nil {
			err = write(w.files(), output, module)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", output, files.Cause(err))
	}
	return nil
}

// Read returns the output, if it holds the bytes that have the given sum.
func Read(output string, sum uint64) ([]byte, bool) {
	module, err := files.Read(output, opt.MaxModuleSize)
	return module, err == nil && xxhash.Sum64(module) == sum
}

// Delete deletes output only if it holds the bytes that have the given sum, and is no link,
// which the user would have made. It then deletes the folders below top that are empty.
func (w Writer) Delete(top, output string, sum uint64) error {
	if info, err := os.Lstat(output); err == nil && !files.IsLink(info.Mode()) {
		module, err := files.Read(output, opt.MaxModuleSize)
		if err == nil && xxhash.Sum64(module) == sum {
			err = w.files().Remove(output)
		} else if !files.InUse(err) {
			err = nil
		}
		if err != nil {
			return fmt.Errorf("cannot delete %s: %w", output, files.Cause(err))
		}
	}
	for folder := filepath.Dir(output); len(folder) > len(top); folder = filepath.Dir(folder) {
		if !w.files().RemoveEmptyFolder(folder) {
			break
		}
	}
	return nil
}
