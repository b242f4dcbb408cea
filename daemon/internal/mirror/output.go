package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/opt"
)

func (m *Mirror) outputPath(r record) string { return m.Root.Output(r.source, r.variant) }

func (m *Mirror) outputsExist(name string) bool {
	if m.Root.Out == "" {
		return true
	}
	for _, record := range m.ledger.of(name) {
		if _, err := os.Lstat(m.outputPath(record)); err != nil {
			return false
		}
	}
	return true
}

// readOutput returns the output file, if it holds what the record says.
func (m *Mirror) readOutput(r record) ([]byte, bool) {
	file := m.outputPath(r)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > opt.MaxModuleSize {
		return nil, false
	}
	module, err := os.ReadFile(file)
	return module, err == nil && xxhash.Sum64(module) == r.sum
}

// recall returns the result that a record stands for, from the mirror or the cache.
func (m *Mirror) recall(r record) ([]byte, bool) {
	if module, ok := m.readOutput(r); ok {
		return module, true
	}
	return m.services.Recall(r.key)
}

// writeOutput leaves a file that is right as it is, so that build tools see no change.
func (m *Mirror) writeOutput(r record, module []byte) error {
	file := m.outputPath(r)
	if file == "" {
		return nil
	}
	if m.Root.Overwrites(r.source, file) {
		return fmt.Errorf("its output %s is a source", file)
	}
	if _, current := m.readOutput(r); current {
		return nil
	}
	// Each output has its own fixed temporary name, so the next try takes over what a crash left.
	temporary := filepath.Join(filepath.Dir(file), fmt.Sprintf(".spvd-%016x.tmp", xxhash.Sum64String(m.ledger.path+file)))
	err := os.WriteFile(temporary, module, 0o666)
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 4; tries++ { // Another job may prune the new folder.
		if err = os.MkdirAll(filepath.Dir(file), 0o777); err == nil {
			err = os.WriteFile(temporary, module, 0o666)
		}
	}
	if err == nil {
		err = os.Rename(temporary, file)
	}
	if err != nil {
		os.Remove(temporary)
		return fmt.Errorf("cannot write %s: %s", file, cause(err))
	}
	return nil
}

// deleteOutput deletes only the very bytes that were published, and then the folders that this empties.
func (m *Mirror) deleteOutput(r record) error {
	file := m.outputPath(r)
	if file == "" {
		return nil
	}
	if _, ours := m.readOutput(r); ours && !m.Root.Overwrites(r.source, file) {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	for folder := filepath.Dir(file); folder != m.Root.Out && syscall.Rmdir(folder) == nil; {
		folder = filepath.Dir(folder)
	}
	return nil
}
