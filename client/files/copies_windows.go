package files

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"time"
)

// Windows lets nobody overwrite or delete a program or DLL that is loaded. So the daemon and its
// workers load copies, each in a folder of its own below this one, which is in the cache folder.
const copiesName = "spvd-copies"

// IsCopy tells whether path is one that StandIn or FirstStandIn returned.
func IsCopy(path string) bool { return filepath.Base(filepath.Dir(filepath.Dir(path))) == copiesName }

// StandIn returns the file to run or load so that the one at path can still be upgraded.
// That is a copy if this program runs from one itself.
func StandIn(path string) string {
	if self, _ := os.Executable(); IsCopy(self) {
		return copyBelow(filepath.Dir(filepath.Dir(self)), path)
	}
	return path
}

// FirstStandIn is StandIn for a daemon that is about to start. It removes the copies of earlier ones.
func FirstStandIn(cache, path string) string {
	top := filepath.Join(cache, copiesName)
	standIn := copyBelow(top, path)
	folders, _ := ReadDir(top)
	for _, entry := range folders {
		if folder := filepath.Join(top, entry.Name()); entry.IsDir() && folder != filepath.Dir(standIn) {
			copies, _ := ReadDir(folder)
			for _, old := range copies {
				_ = os.Remove(filepath.Join(folder, old.Name())) // One that is in use stays.
			}
			_ = os.Remove(folder)
		}
	}
	return standIn
}

// copyBelow returns a copy with the original's name and time, or path if none can be made.
func copyBelow(top, path string) string {
	stamp, err := StampOf(path)
	if err != nil {
		return path
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, path, stamp)
	standIn := filepath.Join(top, fmt.Sprintf("%016x", hash.Sum64()), filepath.Base(path))
	if found, _ := StampOf(standIn); found.Size == stamp.Size && found.Modified == stamp.Modified {
		return standIn
	}
	original, err := Open(path)
	if err != nil {
		return path
	}
	defer original.Close()
	w := Writer{Patience: time.Millisecond}
	err = errors.Join(w.MakeFolders(filepath.Dir(standIn)), w.Copy(standIn, original))
	_ = os.Chtimes(standIn, time.Time{}, time.Unix(0, stamp.Modified))
	// Another process may have been quicker, and loaded its copy.
	if found, _ := StampOf(standIn); err != nil && found.Size != stamp.Size {
		return path
	}
	return standIn
}
