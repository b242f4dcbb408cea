//go:build unix

package client

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
)

const socketName = "spvd.sock"

// socket is always a way to the one socket in the cache folder, however that folder
// is spelled. Where the path is too long to connect to, it is a link in a short folder.
func (s *Settings) socket() string {
	const longestPath = 100 // Systems allow 103 to 107 bytes.
	if path := s.inDir(socketName); len(path) <= longestPath {
		return path
	}
	hash := fnv.New64a()
	hash.Write([]byte(s.Dir.Value))
	return fmt.Sprintf("/tmp/spvd-%d/%016x.sock", os.Geteuid(), hash.Sum64())
}

func (s *Settings) prepareSocket() error {
	link, target := s.socket(), s.inDir(socketName)
	if link == target {
		return nil
	}
	if err := makePrivateFolder(filepath.Dir(link)); err != nil {
		return err
	}
	if found, _ := os.Readlink(link); found == target {
		return nil
	}
	draft := fmt.Sprintf("%s.%d", link, rand.Uint64())
	if err := os.Symlink(target, draft); err != nil {
		return err
	}
	return os.Rename(draft, link)
}

func (s *Settings) dial() (connection, error) {
	path := s.socket()
	conn, err := dialOwnSocket(path)
	if target := s.inDir(socketName); path != target && nobodyListens(err) {
		// The daemon may have been started under another spelling.
		if _, absent := os.Lstat(target); absent == nil && s.prepareSocket() == nil {
			return dialOwnSocket(path)
		}
	}
	return conn, err
}

// dialOwnSocket refuses a socket that another user made, or could replace.
func dialOwnSocket(path string) (connection, error) {
	if _, err := statOwn(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if _, err := statOwn(path); err != nil {
		return nil, err
	}
	return dialSocket(path)
}

// dialSocket does without package net, which would link a program with the C
// library wherever cgo is on. That makes a hit a third dearer.
func dialSocket(path string) (connection, error) {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(socket)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err = syscall.SetNonblock(socket, true); err == nil {
		err = syscall.Connect(socket, &syscall.SockaddrUnix{Name: path})
	}
	if err != nil {
		syscall.Close(socket)
		return nil, &fs.PathError{Op: "connect to", Path: path, Err: err}
	}
	return os.NewFile(uintptr(socket), path), nil
}

func nobodyListens(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK)
}

func backlogIsFull(err error) bool { return errors.Is(err, syscall.EAGAIN) }
