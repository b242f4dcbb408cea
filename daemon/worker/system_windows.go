package worker

import (
	"errors"

	"golang.org/x/sys/windows"
)

// open lets a DLL find its own DLLs beside it.
func open(path string) (uintptr, error) {
	handle, err := windows.LoadLibraryEx(path, 0, windows.LOAD_WITH_ALTERED_SEARCH_PATH)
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
