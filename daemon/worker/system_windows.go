package worker

import (
	"errors"

	"golang.org/x/sys/windows"

	"github.com/spvd/spvd/client/files"
)

// open loads a copy, so that the SDK can be upgraded meanwhile. What it imports is loaded already, or the system's.
func open(path string) (uintptr, error) {
	handle, err := windows.LoadLibraryEx(files.StandIn(path), 0, windows.LOAD_WITH_ALTERED_SEARCH_PATH)
	return uintptr(handle), err
}

// symbol returns 0 if there is none of that name.
func symbol(handle uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(handle), name)
	return address
}

// isSystemLibrary is false, since a compiler's identity lists none.
func isSystemLibrary(string) bool { return false }

// makePipe fails, since a pipe here cannot have a name in a folder.
func makePipe(string) error { return errors.ErrUnsupported }

// abandon ends the process at once. An orderly exit would run the DLL's destructors, which could wait for a compile that hangs.
func abandon() { _ = windows.TerminateProcess(windows.CurrentProcess(), 0) }
