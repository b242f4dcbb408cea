package mirror

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client/files"
	"github.com/spvd/spvd/opt"
)

// delays say how long bad news waits, because tools pass through such states as they save.
// Good news never waits.
type delays struct {
	module  time.Duration // For a module that is not whole. CMake even unlinks the file as it writes it.
	compile time.Duration // For a compiler's refusal.
	removal time.Duration // For a file that has gone, or a text that has become empty.
	writer  time.Duration // At most, for a text that some program still has open for writing.
}

var defaultDelays = delays{module: time.Second, compile: 50 * time.Millisecond, removal: 250 * time.Millisecond, writer: time.Second}

// input is a path that results are made of: a source, an include, or a place where one was sought in vain.
type input struct {
	path string
	text bool // A compiler reads it. Unlike a module, part of a text can look whole.

	looking sync.Mutex // Keeps looks in order. The mirror's lock guards the rest.
	view
	known   bool // Whether there has been a look.
	stamp   files.Stamp
	trusted bool    // While the stamp stays the same, another look would see the same.
	told    content // What its users were last queued for.
	timer   *time.Timer

	users  map[*target]bool
	places []string // Of a text: the resolved paths whose events are about it.
}

// content is what a look saw, in short.
type content struct {
	sum     uint64
	absent  bool
	problem string // Why it cannot be read.
}

// view is the outcome of a look.
type view struct {
	content
	since time.Time // When the content was first seen; zero if it was old then.
	doubt time.Time // Unless it is zero, a save may be under way until then.
}

var emptyText = content{sum: xxhash.Sum64(nil)}

// look brings what is known of in up to date, and queues its users if it has changed,
// except for by, whose job this is. It returns the bytes of a module, but may not those of a text.
func (m *Mirror) look(in *input, by *target) (view, []byte) {
	in.looking.Lock()
	defer in.looking.Unlock()
	began := time.Now()
	stamp, _ := files.StampOf(in.path)
	m.mu.Lock()
	before, known, trusted, sameStamp := in.view, in.known, in.trusted, stamp == in.stamp
	m.mu.Unlock()
	if in.text && trusted && sameStamp {
		return before, nil
	}

	recent := stamp.Recent(began)
	data, seen := read(in.path)
	open := in.text && recent && (!sameStamp || !before.doubt.IsZero()) && openForWriting(in.path)
	now := view{content: seen, since: before.since}
	if known && seen != before.content || !known && recent {
		now.since = began
	}
	var again time.Time // When to look again, since no event will say that the doubt is over.
	switch after, _ := files.StampOf(in.path); {
	case after != stamp:
		now.doubt, again = began.Add(m.delays.removal), began.Add(time.Millisecond)
	case !in.text:
	case open && began.Before(now.since.Add(m.delays.writer)):
		now.doubt, again = now.since.Add(m.delays.writer), began.Add(max(time.Millisecond/2, began.Sub(now.since)/8))
	case (seen.absent || seen == emptyText) && began.Before(now.since.Add(m.delays.removal)):
		now.doubt = now.since.Add(m.delays.removal)
		again = now.doubt
	}
	var places []string
	if in.text && (!known || !sameStamp) {
		places = placesOf(in.path)
	}

	m.mu.Lock()
	defer m.unlockAndDispatch()
	in.view, in.known, in.stamp, in.trusted = now, true, stamp, !recent && now.doubt.IsZero() && seen.problem == ""
	if places != nil && len(in.users) > 0 {
		m.place(in, places)
	}
	if in.timer != nil {
		in.timer.Stop()
	}
	if in.text && !now.doubt.IsZero() {
		in.timer = time.AfterFunc(time.Until(again), func() { m.suspect(in) })
	} else if known && (seen != in.told || !before.doubt.IsZero()) {
		m.alert(in, by)
	}
	if now.doubt.IsZero() {
		in.told = seen
	}
	return now, data
}

func read(path string) (data []byte, seen content) {
	data, err := files.Read(path, opt.MaxModuleSize)
	switch {
	case files.Absent(err):
		seen.absent = true
	case errors.Is(err, files.ErrTooLarge):
		seen.problem = fmt.Sprintf("larger than %d MiB", opt.MaxModuleSize>>20)
	case err != nil:
		seen.problem = files.Cause(err).Error()
	default:
		seen.sum = xxhash.Sum64(data)
	}
	return data, seen
}
