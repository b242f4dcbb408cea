package compile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spvd/spvd/client/files"
)

const maxProgramSize = 2 << 30

// Compiler is one build of a compiler, as one environment loads it.
type Compiler struct {
	Tool   Tool
	ID     Digest    // Of the contents of Files.
	Levels []string  // Those of -O and -Os that it takes.
	Loader []string  // The variables that steer the loading of libraries.
	Files  []Stamped // The executable, then its libraries.
	Beside []Stamped // What else decides which libraries are loaded, such as paths where there is none.

	unsettled bool // Whether a file is so new that it could change again under the same stamp.
}

// Stamped is a path with its stamp, which is zero if nothing is there.
type Stamped struct {
	Path string
	files.Stamp
}

func stamped(path string) Stamped {
	stamp, _ := files.StampOf(path)
	return Stamped{path, stamp}
}

// Unchanged tells whether this process sees the very files that k was made from.
func (k *Compiler) Unchanged() bool {
	changed := func(s Stamped) bool { return stamped(s.Path) != s }
	return !slices.ContainsFunc(k.Files, changed) && !slices.ContainsFunc(k.Beside, changed)
}

// known holds a *Compiler for each name of a note, so that a long-lived process reads none twice.
var known struct {
	sync.Mutex
	compilers map[string]*Compiler
}

// identify returns the compiler that a call runs. Hashing it takes as long as
// twenty hits, so a note in folder keeps the result for as long as no stamp changes.
func identify(ctx context.Context, c *call, folder string) (*Compiler, error) {
	sum := sha256.Sum256([]byte(strings.Join(c.compilerName(), "\x00")))
	name := hex.EncodeToString(sum[:12])

	known.Lock()
	defer known.Unlock()
	if k := known.compilers[name]; k != nil && k.Unchanged() {
		return k, nil
	}
	k := readNote(folder, name)
	if k == nil {
		began := time.Now()
		var err error
		if k, err = examine(ctx, c); err != nil {
			return nil, err
		} else if k.unsettled = slices.ContainsFunc(k.Files, func(s Stamped) bool { return s.Recent(began) }); k.unsettled {
			return k, nil
		}
		writeNote(folder, name, k)
	}
	if known.compilers == nil {
		known.compilers = map[string]*Compiler{}
	}
	known.compilers[name] = k
	return k, nil
}

// compilerName is equal for calls that load the same files.
func (c *call) compilerName() []string {
	loader := c.loaderVariables()
	words := append([]string{strconv.Itoa(Version), string(c.tool), c.path}, loader...)
	if slices.ContainsFunc(searchPath(loader), func(folder string) bool { return !filepath.IsAbs(folder) }) {
		words = append(words, c.dir)
	}
	return words
}

func (c *call) loaderVariables() (variables []string) {
	for _, variable := range c.env {
		if steersLoader(variable) {
			variables = append(variables, variable)
		}
	}
	return variables
}

// A note is a checksum and a Compiler.
func readNote(folder, name string) *Compiler {
	if folder == "" {
		return nil
	}
	var k Compiler
	note, _ := files.Read(filepath.Join(folder, name), 1<<20)
	if len(note) < sha256.Size || Digest(note) != sha256.Sum256(note[sha256.Size:]) || Decode(note[sha256.Size:], &k) != nil || !k.Unchanged() {
		return nil
	}
	return &k
}

// writeNote only saves time, so it may fail.
func writeNote(folder, name string, k *Compiler) {
	if folder != "" && os.MkdirAll(folder, 0o700) == nil {
		note := Encode(k)
		sum := sha256.Sum256(note)
		_ = files.Writer{}.Write(filepath.Join(folder, name), append(sum[:], note...))
	}
}

// examine reads a compiler's executable and libraries. It refuses a wrapper, behind which anything may change.
func examine(ctx context.Context, c *call) (*Compiler, error) {
	loader := c.loaderVariables()
	k := &Compiler{Tool: c.tool, Loader: anchored(loader, c.dir), Files: []Stamped{stamped(c.path)}}
	program, err := files.Read(c.path, maxProgramSize)
	if err != nil {
		return nil, &Bypass{otherCompiler, err.Error()}
	} else if !bytes.HasPrefix(program, []byte(executableMagic)) {
		return nil, &Bypass{wrapper, c.path + " is not a native program"}
	}
	loaded, beside, err := libraries(ctx, c, program)
	if err != nil {
		return nil, &Bypass{otherCompiler, "its libraries cannot be listed: " + err.Error()}
	}
	if c.tool == Slangc {
		folders, late := slangPlugins(c, loaded, loader)
		loaded, beside = append(loaded, late...), append(beside, folders...)
	}
	for _, path := range beside {
		k.Beside = append(k.Beside, stamped(path))
	}

	signature := []byte(models[c.tool].signature)
	signed, sum := bytes.Contains(program, signature), sha256.Sum256(program)
	sums := sum[:]
	for _, path := range loaded {
		k.Files = append(k.Files, stamped(path))
		library, err := files.Read(path, maxProgramSize)
		if err != nil {
			return nil, &Bypass{otherCompiler, err.Error()}
		}
		sum := sha256.Sum256(library)
		signed, sums = signed || bytes.Contains(library, signature), append(sums, sum[:]...)
	}
	if !signed && startsPrograms(program) {
		return nil, &Bypass{wrapper, c.path + " holds no compiler, and starts other programs"}
	}
	k.ID, k.Levels = sha256.Sum256(sums), levelsOf(program)
	return k, nil
}

// startsPrograms tells whether an executable names any function by which it could hand its work on.
func startsPrograms(program []byte) bool {
	const functions = "execv execl posix_spawn popen \x00system\x00 dlopen CreateProcess ShellExecute _spawn _wspawn syscall.Exec syscall.forkExec"
	return slices.ContainsFunc(strings.Split(functions, " "), func(name string) bool { return bytes.Contains(program, []byte(name)) }) ||
		namesNoImports(program)
}

// levelsOf tells from glslang's own texts which levels it takes.
func levelsOf(program []byte) []string {
	switch has := func(text string) bool { return bytes.Contains(program, []byte(text)) }; {
	case has("optimizer not linked"):
		return nil
	case has("optimizes SPIR-V for performance"):
		return []string{"-O", "-Os"}
	}
	return []string{"-Os"}
}

// slangPlugins returns the libraries that slangc may load while it runs, and the folders where more could appear.
func slangPlugins(c *call, loaded, loader []string) (folders, plugins []string) {
	folders = []string{filepath.Dir(files.Real(c.path))}
	for _, folder := range searchPath(loader) {
		folders = append(folders, from(c.dir, folder))
	}
	for _, library := range loaded {
		folders = append(folders, filepath.Dir(files.Real(library)))
	}
	folders = slices.Compact(folders)
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // The loader passes over such a folder too.
		for _, entry := range entries {
			name, path := strings.TrimPrefix(entry.Name(), "lib"), filepath.Join(folder, entry.Name())
			if startsWithOneOf(name, "slang-glsl slang-compiler slang.dll") && stamped(path).Regular && !slices.Contains(loaded, path) && !slices.Contains(plugins, path) {
				plugins = append(plugins, path)
			}
		}
	}
	return folders, plugins
}

// anchored returns the loader's variables as they must be to mean the same from any folder.
func anchored(loader []string, dir string) []string {
	folders := searchPath(loader)
	if len(folders) == 0 {
		return loader
	}
	for i, folder := range folders {
		if !strings.HasPrefix(folder, "$") {
			folders[i] = from(dir, folder)
		}
	}
	return append(slices.Clone(loader), libraryPathVariable+"="+strings.Join(folders, string(filepath.ListSeparator)))
}

// searchPath returns the folders in which the environment has libraries sought.
func searchPath(env []string) []string {
	return filepath.SplitList(lookup(env, libraryPathVariable))
}

// Library returns the path of the library that does the compiler's work, or "" if it has none.
func (k *Compiler) Library() string {
	names := map[Tool]string{Glslc: "shaderc. shaderc_shared.", Glslang: "glslang."}[k.Tool]
	for _, file := range k.Files[1:] {
		if startsWithOneOf(strings.TrimPrefix(strings.ToLower(filepath.Base(file.Path)), "lib"), names) {
			return file.Path
		}
	}
	return ""
}
