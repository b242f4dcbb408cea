//go:build unix

package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/spvd/spvd/client/files"
)

const programName = "spvd"

func executable() (string, error) { return os.Executable() }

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

func statOwn(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if owner, own := files.OwnerOf(info); !own {
		return nil, fmt.Errorf("%s belongs to another user (uid %d)", path, owner)
	}
	return info, nil
}

// startDetached gives the daemon a session of its own and none of the descriptors that this
// process inherited: Ninja and Make wait for whoever holds their pipes.
func (*Client) startDetached(command func() *exec.Cmd) (*exec.Cmd, error) {
	daemon := command()
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	open, _ := os.ReadDir("/dev/fd")
	highest := 2
	for _, entry := range open {
		descriptor, _ := strconv.Atoi(entry.Name())
		highest = max(highest, descriptor)
	}
	daemon.ExtraFiles = make([]*os.File, highest-2) // The child closes each that is nil.
	return daemon, daemon.Start()
}

// authorOf asks the kernel who holds the record lock that a daemon takes on its pid file.
// The answer is in this process's own numbering, and is 0 for a process that it cannot see.
func authorOf(pidFile *os.File, _ int) (*os.Process, error) {
	holder := func() int {
		lock := syscall.Flock_t{Type: syscall.F_WRLCK}
		if syscall.FcntlFlock(pidFile.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
			return 0
		}
		return int(lock.Pid)
	}
	if pid := holder(); pid > 0 {
		if process, err := os.FindProcess(pid); err != nil || holder() == pid { // It had not just ended, then.
			return process, err
		}
	}
	return nil, errors.New("it is no process that can be seen from here: end it where it was started")
}

// trackExit has nothing to wait for: a daemon that has let go of its lock is in nobody's way.
func (*Client) trackExit() (wait func()) { return func() {} }
