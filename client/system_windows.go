package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/spvd/spvd/client/files"
)

const programName = "spvd.exe"

// makePrivateFolder gives a folder that it creates an access list with this user
// alone. The store and the log inherit the list.
func makePrivateFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return checkOwner(path)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	private, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	list, _, err := private.DACL()
	if err != nil {
		return err
	}
	const replaceList = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, replaceList, nil, nil, list, nil)
}

func checkOwner(path string) error {
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return &fs.PathError{Op: "read the owner of", Path: path, Err: err}
	}
	return checkOwnerIn(security, path)
}

func checkOwnerIn(security *windows.SECURITY_DESCRIPTOR, path string) error {
	owner, _, err := security.Owner()
	if err != nil {
		return err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// What an elevated process creates belongs to the administrators, who can read everything anyway.
	if !owner.Equals(user.User.Sid) && !owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) {
		return fmt.Errorf("%s belongs to another user (%s)", path, owner)
	}
	return nil
}

// originalVariable tells a daemon that runs from a copy where its program is installed.
const originalVariable = "SPVD_ORIGINAL"

func executable() (string, error) {
	path, err := os.Executable()
	if original := os.Getenv(originalVariable); files.IsCopy(path) && original != "" {
		return original, nil
	}
	return path, err
}

// startDetached gives the daemon a console without a window, which the compilers that it runs
// inherit, and takes it out of the caller's job. Go passes on no handles but the standard three.
func (c *Client) startDetached(command func() *exec.Cmd) (daemon *exec.Cmd, err error) {
	original := command().Path // A policy may forbid programs in the cache folder.
	for _, image := range []string{files.FirstStandIn(c.Settings.Dir.Value, original), original} {
		for _, breakaway := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} { // A job may forbid it.
			daemon = command()
			daemon.Path, daemon.Env = image, append(daemon.Environ(), originalVariable+"="+original)
			daemon.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP | breakaway}
			if err = daemon.Start(); err == nil {
				return daemon, nil
			}
		}
	}
	return nil, err
}

// authorOf relies on the times: a process that got the pid after its author had ended is younger than the file.
func authorOf(pidFile *os.File, pid int) (*os.Process, error) {
	info, err := pidFile.Stat()
	if err != nil {
		return nil, err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return nil, err
	}
	var created, unused windows.Filetime
	handleErr := process.WithHandle(func(handle uintptr) {
		err = windows.GetProcessTimes(windows.Handle(handle), &created, &unused, &unused, &unused)
	})
	if err = errors.Join(handleErr, err); err == nil && created.Nanoseconds() > info.ModTime().UnixNano() {
		err = fmt.Errorf("process %d is not the daemon", pid)
	}
	if err != nil {
		return nil, errors.Join(err, process.Release())
	}
	return process, nil
}

// trackExit returns a function that waits, briefly, for the daemon's process to end.
// Until then, its program and its standard error keep the cache folder from being deleted.
func (c *Client) trackExit() (wait func()) {
	process, err := c.findDaemon()
	if err != nil {
		return func() {}
	}
	return func() {
		if process.Pid != os.Getpid() {
			_ = process.WithHandle(func(handle uintptr) { _, _ = windows.WaitForSingleObject(windows.Handle(handle), 2000) })
		}
		_ = process.Release()
	}
}
