package compile

import (
	"crypto/sha256"
	"slices"
	"strings"
)

// Tree is a source with all that it may include. The texts and the links' ends
// decide the module. The rest only spells paths, and stays out of the key.
type Tree struct {
	Files   []File   // The source is the first.
	Texts   [][]byte // A first query leaves them out, since a hit needs only
	Digests []Digest // their digests.
}

// File is a text, with where each of its includes leads.
type File struct {
	Text  int // An index into Texts.
	Links []Link

	Path   string // One of its spellings.
	Folder int    // Equal for files in one folder.
}

// Link is an include.
type Link struct {
	Name   string
	Angled bool // <name> rather than "name".
	To     int  // An index into Files, or -1 if there is no such file.
	// Base is where the file was found: an index into the command's folders, or the complement of an includer's Folder.
	Base int
}

// Route is the way from the source to an included file: an index into Links for each step.
// Unlike a path, it holds in every checkout.
type Route []int

// Place is a file as the compiler meets it.
type Place struct {
	File  *File
	Path  string // As the compiler spells it.
	Route Route
	above *Place
}

// Find returns the index of the file's link for an include, or -1 if the scan saw no such include.
func (f *File) Find(name string, angled bool) int {
	return slices.IndexFunc(f.Links, func(link Link) bool { return link.Name == name && link.Angled == angled })
}

// Start returns the place of the source.
func (u *Unit) Start() *Place { return &Place{File: &u.Files[0], Path: u.Command.Source} }

// Follow returns where the link of this index leads from a place, or nil if its file is absent.
func (u *Unit) Follow(from *Place, index int) *Place {
	link, model := from.File.Links[index], u.Command.model()
	if link.To < 0 {
		return nil
	}
	to := &Place{File: &u.Files[link.To], Route: append(slices.Clip(from.Route), index), above: from}
	switch {
	case u.Command.Tool == Slangc:
		to.Path = to.File.Path // It names every file by its real path.
	case link.Base >= 0:
		to.Path = model.join(u.Command.Folders[link.Base], link.Name)
	default:
		includer := from
		for includer.File.Folder != ^link.Base && includer.above != nil {
			includer = includer.above
		}
		to.Path = model.join(model.folderOf(includer.Path), link.Name)
	}
	return to
}

// paths spells where the routes lead, each path once. It fails on a route of another tree.
func (u *Unit) paths(routes []Route) (paths []string, ok bool) {
	for _, route := range routes {
		place := u.Start()
		for _, index := range route {
			if index < 0 || index >= len(place.File.Links) {
				return nil, false
			} else if place = u.Follow(place, index); place == nil {
				return nil, false
			}
		}
		if !slices.Contains(paths, place.Path) {
			paths = append(paths, place.Path)
		}
	}
	return paths, true
}

// routesIn returns the routes to the files that a depfile lists: for slangc in its order, else as they are met.
// glslc escapes nothing, so the list cannot be split; it is searched instead.
func (u *Unit) routesIn(depfile string) []Route {
	depfile = strings.TrimRight(depfile, "\r\n") + " "
	position := func(p *Place) int { return strings.LastIndex(depfile, " "+u.Command.model().escape(p.Path)+" ") }
	var listed []*Place
	var search func(from *Place)
	search = func(from *Place) {
		for index := range from.File.Links {
			to := u.Follow(from, index)
			if to != nil && position(to) >= 0 && !slices.ContainsFunc(listed, func(p *Place) bool { return p.File == to.File && p.Path == to.Path }) {
				listed = append(listed, to)
				search(to)
			}
		}
	}
	search(u.Start())
	if u.Command.Tool == Slangc {
		slices.SortStableFunc(listed, func(a, b *Place) int { return position(a) - position(b) })
	}
	routes := make([]Route, len(listed))
	for i, place := range listed {
		routes[i] = place.Route
	}
	return routes
}

func (t *Tree) digest() {
	t.Digests = make([]Digest, len(t.Texts))
	for i, text := range t.Texts {
		t.Digests[i] = sha256.Sum256(text)
	}
}

// valid tells whether every index in a tree that has been received leads somewhere.
func (t *Tree) valid(c *Command) bool {
	for _, file := range t.Files {
		if file.Text < 0 || file.Text >= len(t.Digests) {
			return false
		}
		for _, link := range file.Links {
			if link.To >= len(t.Files) || link.To >= 0 && c.Tool != Slangc && link.Base >= len(c.Folders) {
				return false
			}
		}
	}
	return len(t.Files) > 0 && (t.Texts == nil || len(t.Texts) == len(t.Digests))
}
