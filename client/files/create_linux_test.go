package files

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCreateGoesThroughADanglingLink(t *testing.T) {
	enter(t)
	must(t, os.Symlink("target", "link"))
	must(t, Writer{}.Create("link", []byte("made")))
	expect(t, "target", "made")
}

func TestACreatedFileIsReportedAsOtherToolsFilesAre(t *testing.T) {
	enter(t)
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	defer unix.Close(events)
	_, err = unix.InotifyAddWatch(events, ".", unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO)
	must(t, err)
	must(t, Writer{}.Create("output", []byte("made")))
	queue := make([]byte, 4096)
	if _, err := unix.Read(events, queue); err != nil || !bytes.Contains(queue, []byte("output\x00")) {
		t.Errorf("no event names the file (%v)", err)
	}
}
