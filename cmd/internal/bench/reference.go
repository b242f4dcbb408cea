package bench

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Reference is the spirv-opt to compare with.
type Reference struct {
	Path    string `json:"path"`
	Version string `json:"version"`
}

var errOurs = errors.New("is spvd itself")

// FindReference returns the program at path, or if that is empty the first
// spirv-opt on the PATH that is not ours. It warns of those that it passes over.
func FindReference(ctx context.Context, path string, warn func(error)) (Reference, error) {
	if path != "" {
		return identify(ctx, path)
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(folder, "spirv-opt"))
		if err != nil {
			continue
		}
		reference, err := identify(ctx, path)
		if !errors.Is(err, errOurs) {
			return reference, err
		}
		warn(err)
	}
	return Reference{}, errors.New("there is no spirv-opt from SPIRV-Tools on the PATH; name one with --spirv-opt")
}

// identify knows a link to spvd-opt or a copy of it by its content, and a script around it by its version.
func identify(ctx context.Context, path string) (Reference, error) {
	if built, err := buildinfo.ReadFile(path); err == nil && strings.HasPrefix(built.Path, "github.com/spvd/spvd/") {
		return Reference{}, fmt.Errorf("%s %w", path, errOurs)
	}
	output, err := exec.CommandContext(ctx, path, "--version").CombinedOutput() // spirv-opt prints it on standard error.
	if err != nil {
		return Reference{}, fmt.Errorf("%s --version: %w", path, err)
	}
	if strings.Contains(string(output), "spvd") {
		return Reference{}, fmt.Errorf("%s %w", path, errOurs)
	}
	version, _, _ := strings.Cut(string(output), "\n")
	return Reference{path, strings.TrimSpace(version)}, nil
}
