package mirror

import (
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/spvd/spvd/daemon/internal/watcher"
	"github.com/spvd/spvd/opt"
)

// stamp is the part of a file's status that a write changes.
type stamp struct {
	size              int64
	modified, changed int64 // In nanoseconds. No program can set the second, where the system has it.
	inode             uint64
	regular           bool
}

// clockGrain is the coarsest step of a file system's clock.
// A write within it of the last one may leave the stamp as it is.
const clockGrain = 2 * time.Second

func (s stamp) recent(now time.Time) bool {
	return now.Sub(time.Unix(0, s.changed)).Abs() <= clockGrain
}

type source struct {
	bytes   []byte
	stamp   stamp
	trusted bool // Any later write changes the stamp.
}

var (
	errNoSource = errors.New("no such module")
	errChanging = errors.New("the file changed while it was read")
)

func (m *Mirror) readSource(name string) (source, error) {
	if !m.Root.WantsFile(name) || m.behindLink(name) {
		return source{}, errNoSource
	}
	file, start := m.Root.Source(name), time.Now()
	before, err := stampOf(file)
	switch {
	case watcher.Absent(err) || err == nil && !before.regular:
		return source{}, errNoSource
	case err != nil:
		return source{}, errors.New(cause(err))
	case before.size > opt.MaxModuleSize:
		return source{stamp: before}, fmt.Errorf("larger than %d MiB", opt.MaxModuleSize>>20)
	}
	bytes, err := os.ReadFile(file)
	if after, _ := stampOf(file); after != before {
		return source{}, errChanging
	}
	if err != nil {
		return source{stamp: before}, errors.New(cause(err))
	}
	return source{bytes, before, !before.recent(start)}, nil
}

// behindLink tells whether the way to name leads through a link, which no scan would follow.
func (m *Mirror) behindLink(name string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := os.Lstat(m.Root.Source(folder)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}
