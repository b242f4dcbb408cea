package engine

import (
	"bytes"
	"slices"
	"sync"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/store"
)

// maxKeys bounds the keys that are remembered, at about 100 bytes each.
const maxKeys = 20_000

// keys remembers what modules come to under flags that strip them,
// since stripping one takes longer than all the rest of a hit.
type keys struct {
	mu      sync.Mutex
	byWhole map[store.Key]store.Key
}

// ofEssence returns the key that the optimization a would have with the essence of its module in the module's place.
func (k *keys) ofEssence(a *Action, config *opt.Config) store.Key {
	whole := a.Key()
	k.mu.Lock()
	key, known := k.byWhole[whole]
	k.mu.Unlock()
	if known {
		return key
	}
	key = whole
	if essence := config.Essence(a.input); !bytes.Equal(essence, a.input) {
		stripped := Action{Kind: a.Kind, Parts: slices.Clone(a.Parts)}
		stripped.Parts[0].Data = essence
		key = stripped.Key()
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byWhole == nil || len(k.byWhole) == maxKeys {
		k.byWhole = map[store.Key]store.Key{}
	}
	k.byWhole[whole] = key
	return key
}
