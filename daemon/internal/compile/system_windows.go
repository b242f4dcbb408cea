package compile

import (
	"context"
	"debug/buildinfo"
	"debug/pe"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spvd/spvd/client/files"
)

const (
	executableMagic     = "MZ"
	libraryPathVariable = "PATH"
)

func steersLoader(variable string) bool { return strings.HasPrefix(strings.ToUpper(variable), "PATH=") }

// namesNoImports is false, since every program calls the system through a library.
func namesNoImports([]byte) bool { return false }

// libraries returns the DLLs that a call loads, but for the system's own, and the paths where an earlier one could appear.
func libraries(_ context.Context, c *call, _ []byte) (loaded, beside []string, err error) {
	home := filepath.Dir(files.Real(c.path))
	system := filepath.Join(lookup(c.env, "SystemRoot"), "System32")
	var seen []string
	// The Vulkan SDK's glslc is static, and a worker may use the DLL beside it.
	if path := filepath.Join(home, "shaderc_shared.dll"); c.tool == Glslc && stamped(path).Regular {
		loaded, seen = []string{path}, []string{"shaderc_shared.dll"}
	}
	for queue := append([]string{c.path}, loaded...); len(queue) > 0; queue = queue[1:] {
		image, err := pe.Open(queue[0])
		if err != nil {
			return nil, nil, err
		}
		symbols, err := image.ImportedSymbols()
		image.Close()
		if err != nil {
			return nil, nil, err
		}
		for _, symbol := range symbols {
			_, name, _ := strings.Cut(strings.ToLower(symbol), ":")
			if slices.Contains(seen, name) || startsWithOneOf(name, "api-ms- ext-ms-") {
				continue
			}
			seen = append(seen, name)
			for _, folder := range append([]string{home, system}, searchPath(c.env)...) {
				path := filepath.Join(from(c.dir, folder), name)
				if stamped(path).Regular && folder != system {
					loaded, queue = append(loaded, path), append(queue, path)
					break
				} else if beside = append(beside, path); stamped(path).Regular {
					break
				}
			}
		}
	}
	return loaded, beside, nil
}

// isOtherLauncher tells whether path is any build of spvd-cc, since its copies under other names outlast an upgrade.
func isOtherLauncher(path string) bool {
	built, err := buildinfo.ReadFile(path)
	return err == nil && built.Path == "github.com/spvd/spvd/cmd/"+launcherName
}

// EndWithParent does nothing: a compile that is left behind ends by itself, and a worker when its input does.
func EndWithParent(*exec.Cmd) {}

// endBy returns the status with which Windows ends an interrupted program.
func endBy(syscall.Signal) int { return 0xC000013A - 1<<32 }
