// Package files is how every spvd program names, reads and writes a user's files.
//
// It is cheap to link, since the thin clients use it. It is exported only so that
// the programs can share it, and may change in any release.
package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxLinks bounds a chain of links, as systems do.
const maxLinks = 64

// Abs returns path as an absolute, clean path to the same place. Unlike filepath.Abs,
// it gives ".." below a linked folder the system's meaning. Other links are kept.
func Abs(path string) (string, error) { return abs(path) }

// Real returns the one absolute name of the place that path leads to. Links and junctions
// are resolved as far as the path exists, dangling ones too, and the rest is appended.
// Compare two such names through Fold.
func Real(path string) string {
	absolute, err := Abs(path)
	if err != nil {
		return filepath.Clean(path)
	}
	links := 0
	return resolve(absolute, &links)
}

func resolve(path string, links *int) string {
	if resolved, err := resolveExisting(path); err == nil {
		return resolved
	}
	folder := filepath.Dir(path)
	if folder == path {
		return path
	}
	path = filepath.Join(resolve(folder, links), filepath.Base(path))
	target, err := linkTarget(path)
	if err != nil || *links == maxLinks {
		return path
	}
	*links++
	return resolve(target, links)
}

// linkTarget follows one link, and returns an absolute path.
func linkTarget(link string) (string, error) {
	target, err := os.Readlink(link)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(target) {
		folder, _ := filepath.Split(link)
		target = folder + target
	}
	return Abs(target)
}

// IsLink tells whether mode, from Lstat or a folder's listing, is that of a link or a junction.
func IsLink(mode fs.FileMode) bool { return isLink(mode) }

// Absent tells whether err says that nothing has that name.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Cause returns err without the system call and the paths that package os adds.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}

// failure names the path that the caller knows, and not that of a draft or a link's target.
func failure(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: Cause(err)}
}
