package daemon

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/client/files"
)

const markName, pipePrefix = "spvd.pipe", `\\.\pipe\spvd-`

// listen makes a pipe that this user alone can open, from this machine alone, and writes its name to path.
func listen(_ *client.Settings, path string) (net.Listener, error) {
	if old, err := files.Read(path, 256); !files.Absent(err) && !files.InUse(err) && !bytes.HasPrefix(old, []byte(pipePrefix)) {
		return nil, fmt.Errorf("%s is in the way of the name of the daemon's pipe", path)
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	name := pipePrefix + rand.Text()
	listener, err := winio.ListenPipe(name, &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", user.User.Sid),
		InputBufferSize:    64 << 10,
		OutputBufferSize:   64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// go-winio holds the name with an instance that it never serves. Windows lets nobody
	// connect to that one, but Wine gives it to the first client, so be the first.
	if first, err := os.OpenFile(name, os.O_RDWR, 0); err == nil {
		first.Close()
	}
	if err := (files.Writer{}).Write(path, []byte(name)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func removeLink(string, string) {}

func dial(pipe string) (net.Conn, error) { return winio.DialPipe(pipe, nil) }

// signPID settles the file's time, from which a client learns that the pid has not been reused.
func signPID(file *os.File) { _ = os.Chtimes(file.Name(), time.Time{}, time.Now()) }
