package compile

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

const (
	executableMagic     = "\x7fELF"
	libraryPathVariable = "LD_LIBRARY_PATH"
)

func steersLoader(variable string) bool {
	return strings.HasPrefix(variable, "LD_") || strings.HasPrefix(variable, "GLIBC_TUNABLES=")
}

// namesNoImports tells whether a program is linked statically, so that its calls need not have names.
func namesNoImports(program []byte) bool {
	return !bytes.Contains(program[:min(len(program), 1<<16)], []byte("libc.so")) && !bytes.Contains(program, []byte("/ld-"))
}

// libraries asks glibc's loader what it would load for a call, and where else it looks.
func libraries(ctx context.Context, c *call, program []byte) (loaded, beside []string, err error) {
	if !bytes.Contains(program, []byte("/ld-")) {
		return nil, nil, nil // It names no loader.
	}
	trace := c.command(ctx, []string{"--version"})
	trace.Env = append(slices.Clone(c.env), "LD_TRACE_LOADED_OBJECTS=1", "LD_DEBUG=libs")
	trace.Env = slices.DeleteFunc(trace.Env, func(variable string) bool { return strings.HasPrefix(variable, "LD_DEBUG_OUTPUT=") })
	var listing, search strings.Builder
	trace.Stdout, trace.Stderr = &listing, &search
	if err := trace.Run(); err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(listing.String()) {
		if strings.HasSuffix(line, "=> not found\n") {
			return nil, nil, errors.New(strings.TrimSpace(line))
		} else if end := strings.LastIndex(line, " (0x"); end > 0 {
			name := line[1:end]
			if _, path, resolved := strings.Cut(name, " => "); resolved {
				name = path
			} else if strings.HasPrefix(name, "linux-") { // The kernel's, which is no file.
				continue
			}
			loaded = append(loaded, from(c.dir, name))
		}
	}
	if len(loaded) == 0 {
		if bytes.Contains(program[:min(len(program), 4096)], []byte("/ld-")) {
			return nil, nil, errors.New("the loader is not glibc's")
		}
		return nil, nil, nil
	}
	beside = []string{"/etc/ld.so.cache", "/etc/ld.so.preload"}
	for line := range strings.Lines(search.String()) {
		if _, path, tried := strings.Cut(strings.TrimSuffix(line, "\n"), "trying file="); tried {
			path = from(c.dir, path)
			for above := glslc.folderOf(path); above != "" && !stamped(above).Folder; above = glslc.folderOf(above) {
				path = above // One absent folder stands for all that is sought in it.
			}
			if !slices.Contains(loaded, path) && !slices.Contains(beside, path) {
				beside = append(beside, path)
			}
		}
	}
	return loaded, beside, nil
}

// EndWithParent makes a child that has not started yet end when this process does.
func EndWithParent(child *exec.Cmd) {
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
