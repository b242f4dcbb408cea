package client

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

const programName = "spvd.exe"

// shortFolder holds the sockets of caches whose own paths are too long for one.
func shortFolder() string { return filepath.Join(os.Getenv("LocalAppData"), "spvd-sockets") }

// makePrivateFolder gives a folder that it creates an access list with this user
// alone. The socket, the store and the log inherit the list.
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

// checkSocket refuses a socket in another user's folder.
func checkSocket(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return checkOwner(filepath.Dir(path))
}

func checkOwner(path string) error {
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return &fs.PathError{Op: "read the owner of", Path: path, Err: err}
	}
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

func dialSocket(path string) (connection, error) { return net.Dial("unix", path) }

func nobodyListens(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.WSAECONNREFUSED)
}

// backlogIsFull cannot tell: Windows refuses the connection, and start then finds the daemon's lock taken.
func backlogIsFull(error) bool { return false }

// detach keeps the console and its Ctrl-C from daemon. Go passes on no handles but the standard three.
func detach(daemon *exec.Cmd) {
	daemon.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
