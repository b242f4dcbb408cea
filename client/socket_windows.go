package client

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/spvd/spvd/client/files"
)

// Each daemon has a pipe with a new, random name, and keeps that in a file in the cache folder.
// So all spellings of the folder agree, and no other user can take the name first.
const pipeFile, pipePrefix = "spvd.pipe", `\\.\pipe\spvd-`

func (s *Settings) socket() string {
	name, _ := s.pipeName()
	return name
}

func (s *Settings) pipeName() (string, error) {
	text, err := files.Read(s.inDir(pipeFile), 256)
	if err != nil {
		return "", err
	}
	if random, ok := strings.CutPrefix(string(text), pipePrefix); !ok || strings.ContainsAny(random, `\/`) {
		return "", fs.ErrNotExist
	}
	return string(text), nil
}

func (*Settings) prepareSocket() error { return nil }

var waitNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("WaitNamedPipeW")

// dial refuses a pipe that another user made. It also denies the server the use of this user's rights.
func (s *Settings) dial() (connection, error) {
	name, err := s.pipeName()
	if err != nil {
		return nil, err
	}
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	open := func() (windows.Handle, error) {
		return windows.CreateFile(wide, windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING,
			windows.FILE_FLAG_OVERLAPPED|windows.SECURITY_SQOS_PRESENT|windows.SECURITY_ANONYMOUS, 0)
	}
	pipe, err := open()
	if errors.Is(err, windows.ERROR_PIPE_BUSY) { // A pipe has no backlog: the daemon offers one connection at a time.
		const milliseconds = 50
		_, _, _ = waitNamedPipe.Call(uintptr(unsafe.Pointer(wide)), milliseconds)
		pipe, err = open()
	}
	if err != nil {
		return nil, &fs.PathError{Op: "connect to", Path: name, Err: err}
	}
	security, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err == nil {
		err = checkOwnerIn(security, name)
	}
	if err != nil {
		return nil, errors.Join(err, windows.Close(pipe))
	}
	return os.NewFile(uintptr(pipe), name), nil
}

// nobodyListens counts in a pipe file that is being deleted, which denies access. Starting a daemon tells the rest.
func nobodyListens(err error) bool {
	failed, _ := errors.AsType[*fs.PathError](err)
	return errors.Is(err, fs.ErrNotExist) || files.InUse(err) && failed != nil && failed.Op == "open"
}

func backlogIsFull(err error) bool { return errors.Is(err, windows.ERROR_PIPE_BUSY) }
