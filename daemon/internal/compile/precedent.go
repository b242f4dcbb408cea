package compile

import (
	"crypto/sha256"
	"io"
	"slices"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/daemon/internal/compile/shelf"
)

// precedent is an answered call, as it lies on the shelf. Where a call has the same label and finds
// the same grounds, a scan would give the same key. So it repeats the effects, and neither parses nor scans.
type precedent struct {
	grounds  Grounds
	compiler Compiler
	source   string
	effects
}

// Grounds are all that a scan learnt of the file system. Their paths start at
// the working folder, so they may hold in another checkout too.
type Grounds struct {
	Label  shelf.Label
	sought []sought
	twins  []twins
	places []place
}

// sought is what was found at a path.
type sought struct {
	path   string
	size   int64 // Negative if there was no file.
	digest Digest
}

// twins are two spellings of one folder, whose files were read only once.
type twins struct{ first, second string }

// place is a path whose real name the compiler puts into its output.
type place struct{ path, real string }

// Receipt is what "spvd explain" knows of a call, and its label does not.
type Receipt struct{ Source, Output string } // As in Query.

// label covers all that an answer depends on but for its grounds: the command line,
// the environment, and the file of the spvd whose optimizer is wanted.
func (c *call) label(program string) shelf.Label {
	w, build := coder{data: make([]byte, 0, usualSize)}, stamped(program)
	build.code(&w)
	w.strings(new(c.compilerName()))
	w.strings(new(c.readVariables()))
	w.strings(&c.args)
	return sha256.Sum256(w.data)
}

// grounds returns nil if the job's answer must not become a precedent.
func (j *job) grounds(label shelf.Label) *Grounds {
	if j.unit.Compiler.unsettled {
		return nil
	}
	g := &Grounds{Label: label, twins: j.scan.twins, places: j.places}
	for _, r := range j.scan.order {
		found := sought{path: r.path, size: -1}
		if r.text >= 0 {
			found.size, found.digest = int64(len(j.unit.Texts[r.text])), j.unit.Digests[r.text]
		}
		g.sought = append(g.sought, found)
	}
	return g
}

// Precedent returns what goes on the shelf when p answers a query that has grounds.
func (q *Query) Precedent(p *Product) ([]byte, error) {
	e, err := q.Unit.effectsOf(p)
	if err != nil {
		return nil, err
	}
	return Encode(&precedent{*q.Grounds, q.Unit.Compiler, q.Unit.Command.Source, *e}), nil
}

// findPrecedent returns the effects of this call if the shelf in folder has them, and has it counted as a hit.
func (c *call) findPrecedent(folder string, label shelf.Label) *effects {
	var p precedent
	taken := shelf.Take(folder, label, func(record []byte) (receipt []byte) {
		if Decode(record, &p) != nil || !p.grounds.holdIn(c.dir) || !p.compiler.Unchanged() {
			return nil
		}
		return Encode(&Receipt{c.absolute(p.source), c.absolute(p.output.path)})
	})
	if !taken {
		return nil
	}
	return &p.effects
}

func (g *Grounds) holdIn(dir string) bool {
	buffer := make([]byte, 16<<10) // One for all files, since fresh memory costs more than hashing.
	changed := func(s sought) bool { return !s.isAt(from(dir, s.path), buffer) }
	parted := func(t twins) bool {
		first := stamped(from(dir, t.first))
		return !first.Folder || !first.SameFile(stamped(from(dir, t.second)).Stamp)
	}
	moved := func(p place) bool { return files.Real(from(dir, p.path)) != p.real }
	return !slices.ContainsFunc(g.sought, changed) && !slices.ContainsFunc(g.twins, parted) && !slices.ContainsFunc(g.places, moved)
}

func (s *sought) isAt(path string, buffer []byte) bool {
	stamp, err := files.StampOf(path)
	if s.size < 0 {
		return files.Absent(err)
	} else if !stamp.Regular || stamp.Size != s.size {
		return false
	}
	file, err := files.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, io.LimitReader(file, s.size+1), buffer)
	return err == nil && Digest(hash.Sum(buffer[:0])) == s.digest
}
