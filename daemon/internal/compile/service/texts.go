package service

import (
	"bytes"
	"sync"

	"github.com/spvd/spvd/daemon/internal/compile"
)

const maxTextBytes = 16 << 20

// texts remembers the sources of recent misses. Most misses are permutations of
// one source, and so need no second query that brings it along.
type texts struct {
	mu       sync.Mutex
	byDigest map[compile.Digest][]byte
	size     int
}

func (t *texts) remember(u *compile.Unit) {
	const perEntry = 100
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, text := range u.Texts {
		if _, known := t.byDigest[u.Digests[i]]; known || len(text) > maxTextBytes/4 {
			continue
		}
		if t.size += perEntry + len(text); t.byDigest == nil || t.size > maxTextBytes {
			t.byDigest, t.size = map[compile.Digest][]byte{}, perEntry+len(text)
		}
		t.byDigest[u.Digests[i]] = bytes.Clone(text)
	}
}

// supply gives u its texts, if all of them are known.
func (t *texts) supply(u *compile.Unit) (known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := make([][]byte, len(u.Digests))
	for i, digest := range u.Digests {
		if found[i], known = t.byDigest[digest]; !known {
			return false
		}
	}
	u.Texts = found
	return true
}
