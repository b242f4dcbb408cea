package state

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// adoptedTable has the hash of each old file that has been converted but not yet removed.
const adoptedTable = "adopted"

// Adopt moves a file of release ea25f57 into the state, if there is one at path. convert returns
// what it holds, or false unless the data is certainly spvd's: such a file is left alone.
// Wherever the process is killed, the changes are made once, and the file goes only after that.
func (s *State) Adopt(path string, convert func(data []byte) (changes []Change, ours bool)) error {
	if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	name, sum := filepath.Base(path), sha256.Sum256(data)
	if !bytes.Equal(s.Load(adoptedTable)[name], sum[:]) {
		changes, ours := convert(data)
		if !ours {
			return nil
		}
		if err := s.Save(append(changes, Change{adoptedTable, name, sum[:]})...); err != nil {
			return err
		}
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return s.Save(Change{Table: adoptedTable, Key: name})
}
