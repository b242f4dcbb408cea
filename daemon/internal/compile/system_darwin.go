package compile

import (
	"context"
	"debug/macho"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spvd/spvd/client/files"
)

const (
	executableMagic     = "" // There are several. What package macho cannot open is refused.
	libraryPathVariable = "DYLD_LIBRARY_PATH"
)

func steersLoader(variable string) bool { return strings.HasPrefix(variable, "DYLD_") }

// namesNoImports is false, since every program calls the system through a library.
func namesNoImports([]byte) bool { return false }

// libraries returns every library that dyld may load for a call, but for the system's own, and the paths where one could appear.
func libraries(_ context.Context, c *call, _ []byte) (loaded, beside []string, err error) {
	if lookup(c.env, "DYLD_INSERT_LIBRARIES") != "" {
		return nil, nil, errors.New("DYLD_INSERT_LIBRARIES is set")
	}
	program := files.Real(c.path)
	var runPaths []string
	for queue := []string{program}; len(queue) > 0; queue = queue[1:] {
		names, paths, err := loadCommands(queue[0])
		if err != nil {
			return nil, nil, err
		}
		expand := strings.NewReplacer("@executable_path", filepath.Dir(program), "@loader_path", filepath.Dir(files.Real(queue[0]))).Replace
		for _, path := range paths {
			runPaths = append(runPaths, expand(path))
		}
		for _, name := range names {
			if startsWithOneOf(name, "/usr/lib/ /System/") {
				continue
			}
			candidates := []string{expand(name), "/usr/local/lib/" + filepath.Base(name)}
			for _, folder := range append(searchPath(c.env), filepath.SplitList(lookup(c.env, "DYLD_FALLBACK_LIBRARY_PATH"))...) {
				candidates = append(candidates, folder+"/"+filepath.Base(name))
			}
			for _, folder := range runPaths {
				candidates = append(candidates, strings.Replace(name, "@rpath", folder, 1))
			}
			for _, path := range candidates {
				switch path = from(c.dir, path); {
				case strings.Contains(path, "@rpath"), slices.Contains(loaded, path), slices.Contains(beside, path):
				case stamped(path).Regular:
					loaded, queue = append(loaded, path), append(queue, path)
				default:
					beside = append(beside, path)
				}
			}
		}
	}
	return loaded, beside, nil
}

// loadCommands returns the libraries and the run paths that a Mach-O file names, for any architecture.
func loadCommands(path string) (names, runPaths []string, err error) {
	var images []*macho.File
	if fat, err := macho.OpenFat(path); err == nil {
		defer fat.Close()
		for _, arch := range fat.Arches {
			images = append(images, arch.File)
		}
	} else if thin, err := macho.Open(path); err == nil {
		defer thin.Close()
		images = append(images, thin)
	} else {
		return nil, nil, err
	}
	for _, image := range images {
		for _, load := range image.Loads {
			switch load := load.(type) {
			case *macho.Dylib:
				names = append(names, load.Name)
			case *macho.Rpath:
				runPaths = append(runPaths, load.Path)
			}
		}
	}
	return names, runPaths, nil
}

// EndWithParent does nothing: macOS has no way to ask for it.
func EndWithParent(*exec.Cmd) {}
