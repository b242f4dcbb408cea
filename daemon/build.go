package daemon

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client"
)

const modulePath = "github.com/spvd/spvd"

// stamp is how a client names its spvd executable without reading it.
type stamp struct {
	size, modified int64
	path           string
}

func stampOf(path string, info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), path}
}

// build is the executable that this daemon runs.
type build struct {
	stamp
	identity string // Equal for builds that give equal results, and part of every key.

	mu     sync.Mutex
	others map[stamp]string // The identities of the executables that clients have named.
}

func runningBuild() (*build, error) {
	path, err := client.Executable()
	if err != nil {
		return nil, err
	}
	image, _ := os.Executable()
	if runtime.GOOS == "linux" {
		image = "/proc/self/exe" // Still this program if an upgrade has just replaced the file.
	}
	identity, info, err := identify(image)
	if err != nil {
		return nil, err
	}
	self := stampOf(path, info)
	return &build{stamp: self, identity: identity, others: map[stamp]string{self: identity}}, nil
}

// identify returns the version of a clean build, which all platforms share, or else a hash of the file.
func identify(path string) (string, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", nil, err
	}
	if built, err := buildinfo.Read(file); err == nil && built.Main.Path == modulePath {
		if version := built.Main.Version; strings.HasPrefix(version, "v") && !strings.HasSuffix(version, "+dirty") {
			return version, info, nil
		}
	}
	hash := xxhash.New() // The start waits for it, and SHA-256 would take most of that time.
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("xxh64:%016x", hash.Sum64()), info, err
}

// identityOf returns the identity of another executable, or "" if it is no longer as stamped.
func (b *build) identityOf(other stamp) string {
	const remembered = 64
	b.mu.Lock()
	defer b.mu.Unlock()
	if identity, ok := b.others[other]; ok {
		return identity
	}
	if !other.isCurrent() {
		return ""
	}
	identity, info, err := identify(other.path)
	if err != nil || stampOf(other.path, info) != other {
		return ""
	}
	if len(b.others) == remembered {
		b.others = map[stamp]string{b.stamp: b.identity}
	}
	b.others[other] = identity
	return identity
}

// isCurrent tells whether the stamped file is still there, unchanged.
func (s stamp) isCurrent() bool {
	info, err := os.Stat(s.path)
	return err == nil && info.Mode().IsRegular() && stampOf(s.path, info) == s
}

// admitBuild refuses a client that wants the results of another build. The daemon gives way
// to it if that build is newer or this one has been uninstalled, so two never take turns.
func (s *server) admitBuild(r *http.Request) error {
	header := r.Header.Get("Spvd-Build")
	if header == "" {
		return nil
	}
	var theirs stamp
	if _, err := fmt.Sscanf(header, "%d %d %q", &theirs.size, &theirs.modified, &theirs.path); err != nil {
		return refuse(http.StatusBadRequest, fmt.Errorf("malformed Spvd-Build: %w", err))
	}
	switch identity := s.build.identityOf(theirs); {
	case identity == s.build.identity:
		return nil
	case identity == "":
		return refuse(http.StatusServiceUnavailable, fmt.Errorf("%s changed or cannot be read", theirs.path))
	case theirs.modified > s.build.modified || !s.build.isCurrent():
		s.stop(errors.New("giving way to " + theirs.path))
		return errStopping
	}
	return refuse(http.StatusMisdirectedRequest,
		fmt.Errorf(`it runs another build, %s ("spvd stop" ends it)`, s.build.path))
}
