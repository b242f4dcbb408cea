//go:build unix

package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const programName = "spvd"

// shortFolder holds the sockets of caches whose own paths are too long for one.
func shortFolder() string { return "/tmp/spvd-" + strconv.Itoa(os.Geteuid()) }

func makePrivateFolder(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	info, err := statOwn(path)
	switch {
	case err != nil:
		return err
	case info.Mode()&0o022 == 0:
		return nil
	case info.Mode()&fs.ModeSticky != 0:
		return fmt.Errorf("%s is shared with other users: choose a folder inside it", path)
	}
	// Whoever can write here can swap the store for one of their own.
	return os.Chmod(path, info.Mode()&^0o022)
}

// checkSocket refuses a socket that another user made, or could replace.
func checkSocket(path string) error {
	if _, err := statOwn(filepath.Dir(path)); err != nil {
		return err
	}
	_, err := statOwn(path)
	return err
}

func statOwn(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return nil, fmt.Errorf("%s belongs to another user (uid %d)", path, owner)
	}
	return info, nil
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

// detach gives daemon a session of its own and none of the descriptors that this
// process inherited: Ninja and Make wait for whoever holds their pipes.
func detach(daemon *exec.Cmd) {
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	open, _ := os.ReadDir("/dev/fd")
	highest := 2
	for _, entry := range open {
		descriptor, _ := strconv.Atoi(entry.Name())
		highest = max(highest, descriptor)
	}
	daemon.ExtraFiles = make([]*os.File, highest-2) // The child closes each that is nil.
}
