//go:build unix

package worker

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ebitengine/purego"
)

func open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
}

// symbol returns 0 if there is none of that name.
func symbol(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}

// isSystemLibrary tells whether path is a part of the C library, of which a process can have only one.
func isSystemLibrary(path string) bool {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return slices.Contains([]string{"libc", "libm", "libdl", "libpthread", "librt"}, name) || strings.HasPrefix(name, "ld-")
}

func makePipe(path string) error { return syscall.Mkfifo(path, 0o600) }

// abandon has nothing to do: Go exits without running a library's destructors.
func abandon() {}
