package worker

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/spvd/spvd/daemon/internal/compile"
)

// library is a compiler's libraries, loaded.
type library struct {
	handles   []uintptr
	functions map[string]uintptr
	missing   string // A function that was called, and that this release lacks.
	lent      []unsafe.Pointer
}

// loadLibrary loads the very files that make up the compiler's identity. What a
// file needs comes after it in their order, so it finds that loaded already.
func loadLibrary(u *compile.Unit) (compiler, error) {
	l := &library{functions: map[string]uintptr{}}
	for _, file := range slices.Backward(u.Compiler.Files[1:]) {
		if isSystemLibrary(file.Path) {
			continue
		}
		handle, err := open(file.Path)
		if err != nil {
			return nil, err
		}
		l.handles = append(l.handles, handle)
	}
	slices.Reverse(l.handles)
	if u.Compiler.Tool == compile.Glslang {
		return newGlslang(l)
	}
	return newShaderc(l)
}

func (l *library) find(name string) uintptr {
	function, known := l.functions[name]
	for i := 0; !known && function == 0 && i < len(l.handles); i++ {
		function = symbol(l.handles[i], name)
	}
	l.functions[name] = function
	return function
}

// call calls a C function whose arguments and result are integers or pointers. After one is missing, it calls no other.
func (l *library) call(name string, args ...uintptr) uintptr {
	function := l.find(name)
	if function == 0 && l.missing == "" {
		l.missing = name
	}
	if l.missing != "" {
		return 0
	}
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// finish ends a compile: it lets go of what was lent, and tells whether every call was made.
func (l *library) finish() error {
	if flush := l.find("fflush"); flush != 0 {
		purego.SyscallN(flush, 0) // What the library has printed must spoil this answer, and not a later one.
	}
	missing := l.missing
	if l.lent, l.missing = nil, ""; missing != "" {
		return fmt.Errorf("the library has no %s", missing)
	}
	return nil
}

// lend returns the address of a value, which stays where it is until finish.
func lend[T any](l *library, value *T) uintptr {
	l.lent = append(l.lent, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// text lends a C string.
func (l *library) text(s string) uintptr { return lend(l, &append([]byte(s), 0)[0]) }

// bytes lends data, for a function that also takes its length.
func (l *library) bytes(data []byte) uintptr {
	if len(data) == 0 {
		return l.text("")
	}
	return lend(l, &data[0])
}

// at returns the C memory at an address.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func goBytes(address, size uintptr) []byte {
	return slices.Clone(unsafe.Slice(at[byte](address), size))
}

func goString(address uintptr) string {
	var size uintptr
	for address != 0 && *at[byte](address + size) != 0 {
		size++
	}
	return string(goBytes(address, size))
}

// includes follows a compiler through the unit's tree.
type includes struct {
	unit      *compile.Unit
	stack     []*compile.Place // The files that are open, the source first.
	routes    []compile.Route
	unscanned bool // Whether the compiler asked for what the scan had not seen.
}

func newIncludes(u *compile.Unit) includes {
	return includes{unit: u, stack: []*compile.Place{u.Start()}}
}

// enter returns the file for an include at a depth, which is 1 in the source, or nil if there is none.
func (in *includes) enter(name string, angled bool, depth int) *compile.Place {
	link := -1
	if 1 <= depth && depth <= len(in.stack) {
		in.stack = in.stack[:depth]
		link = in.stack[depth-1].File.Find(name, angled)
	}
	const deepest = 200 // An include without a guard may include itself until memory runs out.
	if link < 0 || depth > deepest {
		in.unscanned = true
		return nil
	}
	place := in.unit.Follow(in.stack[depth-1], link)
	if place != nil {
		in.stack, in.routes = append(in.stack, place), append(in.routes, place.Route)
	}
	return place
}
