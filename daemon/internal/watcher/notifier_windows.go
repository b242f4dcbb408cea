package watcher

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/spvd/spvd/client/files"
)

// watchesTrees tells whether the watch of a listener's tree covers all the folders in it. Windows
// forbids renaming a folder with an open one below it, so a tree gets one handle, on its root.
const watchesTrees = true

// onNetwork is false since SMB passes events on. Where a server cannot, the watch fails.
func onNetwork(string) bool { return false }

// changeNotifier reads the changes of its folders through one completion port.
type changeNotifier struct {
	listener
	port     windows.Handle
	settling settling

	mu       sync.Mutex
	byFolder map[string]*folderWatch
	reading  map[*windows.Overlapped]*folderWatch // The system writes to these, even if they were just cancelled.
	closed   bool
}

type folderWatch struct {
	overlapped windows.Overlapped
	records    [64 << 10]byte // The most that a network share allows. It is aligned, after overlapped.
	folder     string
	handle     windows.Handle
}

func openNotifier(l listener) (notifier, error) {
	port, err := windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	n := &changeNotifier{
		listener: l, port: port, settling: settling{files: map[string]burst{}},
		byFolder: map[string]*folderWatch{}, reading: map[*windows.Overlapped]*folderWatch{},
	}
	l.running.Go(n.drain)
	return n, nil
}

func (n *changeNotifier) watch(folder string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.tree != "" && folder != n.tree || n.byFolder[folder] != nil {
		return nil
	}
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, windows.FILE_LIST_DIRECTORY, shareAll, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OVERLAPPED, 0)
	if err != nil {
		return &fs.PathError{Op: "watch", Path: folder, Err: err}
	}
	w := &folderWatch{folder: folder, handle: handle}
	if _, err = windows.CreateIoCompletionPort(handle, n.port, 0, 0); err == nil {
		err = n.read(w)
	}
	if err != nil {
		_ = windows.Close(handle)
		return &fs.PathError{Op: "watch", Path: folder, Err: err}
	}
	n.byFolder[folder] = w
	return nil
}

func (n *changeNotifier) read(w *folderWatch) error {
	const wanted = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME |
		windows.FILE_NOTIFY_CHANGE_SIZE | windows.FILE_NOTIFY_CHANGE_LAST_WRITE | windows.FILE_NOTIFY_CHANGE_ATTRIBUTES
	err := windows.ReadDirectoryChanges(w.handle, &w.records[0], uint32(len(w.records)), n.tree != "", wanted, nil, &w.overlapped, 0)
	if err == nil {
		n.reading[&w.overlapped] = w
	}
	return err
}

func (n *changeNotifier) unwatch(folder string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.drop(folder)
}

func (n *changeNotifier) drop(folder string) {
	if w := n.byFolder[folder]; w != nil {
		_ = windows.CancelIoEx(w.handle, nil)
		_ = windows.Close(w.handle)
		delete(n.byFolder, folder)
	}
}

func (n *changeNotifier) watched() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.byFolder))
}

func (n *changeNotifier) busy() bool { return n.settling.any.Load() }

func (n *changeNotifier) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for folder := range n.byFolder {
		n.drop(folder)
	}
	n.closed = true
	_ = windows.PostQueuedCompletionStatus(n.port, 0, 0, nil)
}

func (n *changeNotifier) drain() {
	defer windows.Close(n.port)
	underWine := windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
	for looked := time.Now(); !n.finished(); {
		timeout := uint32(windows.INFINITE)
		if n.busy() {
			timeout = uint32(settleStep.Milliseconds())
		} else if underWine {
			timeout = uint32(tick.Milliseconds())
		}
		if underWine && time.Since(looked) >= tick {
			n.renewEmpty()
			looked = time.Now()
		}
		var size uint32
		var key uintptr
		var overlapped *windows.Overlapped
		if err := windows.GetQueuedCompletionStatus(n.port, &size, &key, &overlapped, timeout); overlapped != nil {
			events, err := n.complete(overlapped, size, err)
			for _, e := range events {
				if !n.settling.holds(e.path, e.what, time.Now()) {
					n.event(e.path, e.what)
				}
			}
			if err != nil {
				n.lost(err)
			}
		}
		n.settling.release(time.Now(), n.event)
	}
}

// renewEmpty is for Wine, which does not end a read when its folder is deleted.
// The folder would stay for as long as it is watched.
func (n *changeNotifier) renewEmpty() {
	for _, folder := range n.watched() {
		if entries, _ := files.ReadDir(folder); len(entries) == 0 {
			n.unwatch(folder)
			n.event(folder, removed)
		}
	}
}

func (n *changeNotifier) finished() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.closed && len(n.reading) == 0
}

type event struct {
	path string
	what change
}

// complete takes the outcome of a read, and begins the next.
func (n *changeNotifier) complete(overlapped *windows.Overlapped, size uint32, err error) ([]event, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := n.reading[overlapped]
	delete(n.reading, overlapped)
	if w == nil || n.byFolder[w.folder] != w {
		return nil, nil
	}
	var events []event
	var overflow error
	if errors.Is(err, windows.ERROR_NOTIFY_ENUM_DIR) || err == nil && size == 0 {
		overflow, err = errors.New("too many changes at once"), nil
	} else if err == nil {
		events = w.parse()
	}
	if err == nil {
		err = n.read(w)
	}
	if err != nil { // As when the folder is deleted, which takes effect only once it is closed.
		n.drop(w.folder)
	}
	return events, errors.Join(overflow, err)
}

func (w *folderWatch) parse() (events []event) {
	for offset := uint32(0); ; {
		record := (*windows.FileNotifyInformation)(unsafe.Pointer(&w.records[offset]))
		e := event{path: filepath.Join(w.folder, windows.UTF16ToString(unsafe.Slice(&record.FileName, record.FileNameLength/2)))}
		switch record.Action {
		case windows.FILE_ACTION_ADDED, windows.FILE_ACTION_RENAMED_NEW_NAME:
			e.what = created
		case windows.FILE_ACTION_REMOVED, windows.FILE_ACTION_RENAMED_OLD_NAME:
			e.what = removed
		}
		events = append(events, e)
		if record.NextEntryOffset == 0 {
			return events
		}
		offset += record.NextEntryOffset
	}
}
