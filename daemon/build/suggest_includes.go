package build

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/project"
)

// findIncludes guesses, for each include that does not lie beside its includer, the folder below the root or
// the working folder that has it. The folders start from the working folder. It also returns the files that are included.
func findIncludes(root *project.Root, sources []string) (folders []string, included map[string]bool) {
	const largestText = 16 << 20
	directive := regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)`)
	nearby := sync.OnceValue(func() (paths []string) {
		working, _ := Folder{Path: root.Dir, Out: root.Out, Compile: compilers[0]}.project()
		for _, r := range []*project.Root{root, working.Roots[0]} {
			for _, name := range r.Files() {
				paths = append(paths, r.Source(name))
			}
		}
		return paths
	})
	var searched, work []string
	resolve := func(includer, name string, beside bool) string {
		for i, folder := range append([]string{filepath.Dir(includer)}, searched...) {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil && !info.IsDir() && (beside || i > 0) {
				return filepath.Join(folder, name)
			}
		}
		tail := string(filepath.Separator) + filepath.Clean(name)
		i := slices.IndexFunc(nearby(), func(path string) bool { return strings.HasSuffix(path, tail) })
		if i < 0 {
			return ""
		}
		searched = append(searched, strings.TrimSuffix(nearby()[i], tail))
		return nearby()[i]
	}

	included = map[string]bool{}
	for _, name := range sources {
		work = append(work, root.Source(name))
	}
	for ; len(work) > 0; work = work[1:] {
		text, _ := files.Read(work[0], largestText)
		for _, match := range directive.FindAllSubmatch(text, -1) {
			if path := resolve(work[0], string(match[2]), match[1][0] == '"'); path != "" && !included[path] {
				included[path], work = true, append(work, path)
			}
		}
	}
	for _, folder := range searched {
		if relative, err := filepath.Rel(root.Dir, folder); err == nil {
			folder = relative
		}
		folders = append(folders, filepath.ToSlash(folder))
	}
	return folders, included
}
