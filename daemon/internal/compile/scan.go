package compile

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client/files"
)

// Past these limits the real program runs.
const (
	maxFiles = 4096
	maxText  = 64 << 20 // Of all the files of one compile.
)

// Input is a path that a compile depends on.
type Input struct {
	Path   string // Absolute, but not clean: ".." may follow a link.
	Hash   uint64 // The xxhash of what was read.
	Absent bool   // Whether there was nothing that could be read.
}

// scan finds all that a compile may read, by the compiler's own order of search.
type scan struct {
	Tree
	command *Command
	model   *model
	dir     string
	extra   []string // Folders that are searched after the command's.
	// everywhere makes the search go on after a find, for a compiler whose order is not known for sure.
	everywhere bool

	folders  map[string]int // By spelling.
	physical []Stamped      // By the folders' numbers.
	twins    []twins
	readings map[located]*reading
	order    []*reading
	contexts map[scanned]int // Indexes into Files.
	size     int
	err      error // Why the tree is not to be trusted. The scan goes on, for the sake of watches.
}

// located is a file, however its folder is spelled.
type located struct {
	folder int
	name   string
}

// scanned is a file with the folders on which the search for its includes depends.
type scanned struct {
	*reading
	folder int    // Its own as the compiler sees it, which may take a backslash for a separator.
	above  string // For glslang, those of its includers.
}

// reading is what was found at one path.
type reading struct {
	path  string // As first spelled.
	text  int    // An index into Texts, or -1 if there is no file to read.
	stamp files.Stamp
	links []Link
}

// searched is a folder in which includes are sought.
type searched struct {
	spelling string
	base     int // As in Link.
}

// scanCommand reads the source of c, as seen from the folder dir, and all that it may include.
func scanCommand(c *Command, dir string, everywhere bool, extra ...string) *scan {
	s := &scan{
		command: c, model: c.model(), dir: dir, extra: extra, everywhere: everywhere,
		folders: map[string]int{}, readings: map[located]*reading{}, contexts: map[scanned]int{},
	}
	if s.visit(c.Source, nil) < 0 {
		s.err = &Bypass{notOneSource, c.Source + " cannot be read"}
	}
	return s
}

// visit adds the file at path and what it includes to the tree. It returns its index, or -1.
func (s *scan) visit(path string, above []searched) int {
	r := s.read(path)
	if r.text < 0 {
		return -1
	}
	folder := s.model.folderOf(path)
	key := scanned{reading: r, folder: s.numberOf(s.model.join(folder, "."))}
	own := searched{folder, ^key.folder}
	local := []searched{own}
	if s.command.Tool == Glslang && len(r.links) > 0 {
		for _, includer := range above {
			if includer.base != own.base {
				local = append(local, includer)
				key.above += fmt.Sprint(includer.base)
			}
		}
	}
	if index, seen := s.contexts[key]; seen {
		return index
	} else if len(s.Files) == maxFiles {
		s.distrust(fmt.Sprintf("more than %d files", maxFiles))
		return -1
	}
	index := len(s.Files)
	s.contexts[key] = index
	s.Files = append(s.Files, File{Path: path, Folder: key.folder, Text: r.text})
	var links []Link
	for _, link := range r.links {
		links = append(links, s.resolve(link, local)...)
	}
	s.Files[index].Links = links
	return index
}

// resolve returns link with the file that it leads to. If the search goes
// everywhere, it returns one link for each folder.
func (s *scan) resolve(link Link, local []searched) (found []Link) {
	if filepath.IsAbs(link.Name) || path.IsAbs(link.Name) {
		s.distrust(link.Name + " is absolute") // Releases differ on where it leads.
		s.visit(link.Name, local)
	}
	var folders []searched
	if !link.Angled || s.everywhere {
		folders = slices.Clone(local)
	}
	for i, folder := range slices.Concat(s.command.Folders, s.extra) {
		folders = append(folders, searched{folder, i})
	}
	for _, folder := range folders {
		link.To, link.Base = s.visit(s.model.join(folder.spelling, link.Name), local), folder.base
		if s.everywhere {
			found = append(found, link)
		} else if link.To >= 0 {
			return []Link{link}
		}
	}
	if !s.everywhere {
		link.To, link.Base = -1, 0
		found = []Link{link}
	}
	return found
}

// numberOf gives every spelling of a folder the same number, so that a circle of includes through ".." closes.
func (s *scan) numberOf(folder string) int {
	number, seen := s.folders[folder]
	if seen {
		return number
	}
	if runtime.GOOS == "windows" { // There ".." undoes a name, whatever that leads to.
		full := files.Fold(filepath.Clean(s.absolute(folder)))
		if number, seen = s.folders[full]; !seen {
			number = len(s.folders)
		}
		s.folders[full], s.folders[folder] = number, number
		return number
	}
	stamp, err := files.StampOf(s.absolute(folder))
	if number = slices.IndexFunc(s.physical, func(other Stamped) bool { return other.SameFile(stamp) }); number < 0 || err != nil {
		number, s.physical = len(s.physical), append(s.physical, Stamped{folder, stamp})
	} else {
		s.twins = append(s.twins, twins{s.physical[number].Path, folder})
	}
	s.folders[folder] = number
	return number
}

func (s *scan) read(path string) *reading {
	folder, name := filepath.Split(path)
	where := located{s.numberOf(folder + "."), name}
	if r := s.readings[where]; r != nil {
		return r
	}
	r := &reading{path: path, text: -1}
	s.readings[where], s.order = r, append(s.order, r)
	var text []byte
	var err error
	if r.stamp, err = files.StampOf(s.absolute(path)); err == nil && !r.stamp.Regular {
		err = files.ErrNotRegular // Even to open a pipe would disturb its writer.
	} else if err == nil {
		text, err = files.Read(s.absolute(path), int64(maxText-s.size))
	}
	if err != nil {
		if !files.Absent(err) {
			s.distrust(path + ": " + files.Cause(err).Error())
		}
		return r
	}
	r.text, s.Texts, s.size = len(s.Texts), append(s.Texts, text), s.size+len(text)
	if strings.HasSuffix(path, ".slang-module") {
		s.distrust(path + " is compiled, and has imports of its own")
		return r
	}
	r.links, err = s.model.directives(text)
	s.err = cmp.Or(s.err, err)
	return r
}

func (s *scan) distrust(why string) { s.err = cmp.Or(s.err, error(&Bypass{unknownInclude, why})) }

func (s *scan) absolute(path string) string { return from(s.dir, path) }

// from returns the path that leads from dir where path does. It leaves ".." to the system.
func from(dir, path string) string {
	switch {
	case filepath.IsAbs(path), filepath.VolumeName(path) != "":
		return path
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + path
}

func (s *scan) inputs() []Input {
	inputs := make([]Input, len(s.order))
	for i, r := range s.order {
		inputs[i] = Input{Path: filepath.FromSlash(s.absolute(r.path)), Absent: r.text < 0}
		if r.text >= 0 {
			inputs[i].Hash = xxhash.Sum64(s.Texts[r.text])
		}
	}
	return inputs
}

// changed returns a path that is not as it was scanned, or "". A file that
// was written and restored has its old bytes, but not its old stamp.
func (s *scan) changed() string {
	for _, r := range s.order {
		stamp, _ := files.StampOf(s.absolute(r.path))
		if stamp != r.stamp || r.text >= 0 && !files.Holds(s.absolute(r.path), s.Texts[r.text]) {
			return r.path
		}
	}
	return ""
}

// linkTimes describes the links on the way to each file, so that one which
// pointed elsewhere for a while is noticed.
func (s *scan) linkTimes() string {
	var times strings.Builder
	seen := map[string]bool{}
	for _, r := range s.order {
		for path := s.absolute(r.path); path != "" && !seen[path]; path = glslc.folderOf(path) {
			seen[path] = true
			if info, err := os.Lstat(path); err == nil && files.IsLink(info.Mode()) {
				fmt.Fprintln(&times, path, info.ModTime().UnixNano())
			}
		}
	}
	return times.String()
}

// Scan returns what any compiler may read for source, and the candidates that are
// absent: the source first, and then the includes and imports of every branch,
// sought beside each includer and in all of folders. Paths start at dir.
func Scan(dir, source string, folders []string) []Input {
	c := &Command{Tool: Glslang, Source: source, Folders: folders}
	if path.Ext(source) == ".slang" {
		c.Tool = Slangc
	}
	return scanCommand(c, dir, true).inputs()
}

// IncludeFolders returns the folders that a command of any compiler names with -I or /I.
func IncludeFolders(command []string) (folders []string) {
	for i, word := range command {
		if (word == "-I" || word == "/I") && i+1 < len(command) {
			folders = append(folders, command[i+1])
		} else if folder, joined := strings.CutPrefix(word, "-I"); joined {
			folders = append(folders, folder)
		}
	}
	return folders
}
