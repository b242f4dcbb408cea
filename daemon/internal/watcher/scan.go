package watcher

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spvd/spvd/client/files"
)

// scanAll lists every folder, and watches those that are not watched yet.
func (w *Watcher) scanAll(ctx context.Context) {
	start := time.Now()
	if w.rootReplaced() {
		w.forget(map[string]bool{".": true})
		w.identity, _ = files.StampOf(w.Root)
	}
	s := w.newScan()
	previous := w.folders
	w.folders = map[string]bool{}
	s.visit(ctx, ".")
	for folder := range previous {
		if !w.folders[folder] {
			w.unwatch(folder)
		}
	}
	if ctx.Err() != nil {
		return
	}
	if w.notifier != nil {
		if s.trouble == "" && onNetwork(w.Root) {
			s.trouble = "this file system gives no events for changes made elsewhere"
		}
		w.setPolling(s.trouble)
	}
	w.tendSingles(reportEach)
	w.observer.Scanned(w.folders)

	took := time.Since(start)
	pause := max(w.safetyPause, safetyFactor*took)
	if w.Polling() != "" {
		pause = max(pollPause, pollFactor*took)
	}
	w.nextScan = time.Now().Add(pause)
}

// scanHinted watches and lists anew the folders that appeared, vanished or moved.
func (w *Watcher) scanHinted(ctx context.Context) {
	w.mu.Lock()
	hints := w.hints
	w.hints = map[string]bool{}
	w.mu.Unlock()

	maps.DeleteFunc(hints, func(name string, _ bool) bool { return !w.folders[name] && !w.isFolder(name) })
	if len(hints) == 0 {
		return
	}
	// The kernel knows a folder by its inode, so one that moved must lose
	// the watch under its old name before it can get one under the new.
	w.forget(hints)
	s := w.newScan()
	for name := range hints {
		if name == "." || w.folders[path.Dir(name)] && !w.folders[name] && w.isFolder(name) {
			s.visit(ctx, name)
		}
	}
	if ctx.Err() != nil {
		return
	}
	if s.trouble != "" {
		w.setPolling(s.trouble)
		w.nextScan = time.Time{}
	}
	w.observer.Scanned(w.folders)
}

// rootReplaced notices what may give no event: a root that was
// deleted and made again, or an ancestor that was renamed.
func (w *Watcher) rootReplaced() bool {
	now, _ := files.StampOf(w.Root)
	return !now.SameFile(w.identity) || now.Folder && !w.folders["."]
}

func (w *Watcher) isFolder(name string) bool {
	info, err := os.Lstat(w.abs(name))
	return err == nil && info.IsDir() && w.WantsFolder(name)
}

// forget drops the given folders and all below them.
func (w *Watcher) forget(tops map[string]bool) {
	for folder := range w.folders {
		top := folder
		for !tops[top] && top != "." {
			top = path.Dir(top)
		}
		if tops[top] {
			w.unwatch(folder)
			delete(w.folders, folder)
		}
	}
}

func (w *Watcher) unwatch(folder string) {
	if w.notifier != nil {
		w.notifier.unwatch(w.abs(folder))
	}
}

func (w *Watcher) abs(name string) string { return filepath.Join(w.Root, filepath.FromSlash(name)) }

// scan is one walk over some of the tree.
type scan struct {
	*Watcher
	// watched holds the notifier's paths. Adding one twice would
	// damage its tables if another watched folder had moved there.
	watched map[string]bool
	trouble string // Why some folder has no watch.
}

func (w *Watcher) newScan() *scan {
	s := &scan{Watcher: w, watched: map[string]bool{}}
	if w.notifier != nil {
		for _, folder := range w.notifier.watched() {
			s.watched[folder] = true
		}
	}
	return s
}

// visit watches a folder before it lists it, so that each file is either listed or gives an event.
func (s *scan) visit(ctx context.Context, folder string) {
	if ctx.Err() != nil {
		return
	}
	abs := s.abs(folder)
	var refusal error
	if s.notifier != nil && !s.watched[abs] {
		s.watched[abs], refusal = true, s.notifier.watch(abs)
	}
	entries, err := files.ReadDir(abs)
	if Absent(err) {
		s.unwatch(folder) // If it has just moved, this watch would keep it from getting one under its new name.
		delete(s.watched, abs)
		return
	}
	// A folder that was made just after it could not be watched gives an event in its parent, but the root has none.
	if refusal != nil && (folder == "." || !Absent(refusal)) && !errors.Is(refusal, fs.ErrPermission) {
		s.trouble = explainLimit(refusal)
	}
	s.folders[folder] = true
	var names, subfolders []string
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name()); {
		case entry.IsDir() && s.WantsFolder(name):
			subfolders = append(subfolders, name)
		case !entry.IsDir() && s.WantsFile(name):
			names = append(names, name)
		}
	}
	s.observer.Listed(folder, names, err)
	for _, subfolder := range subfolders {
		s.visit(ctx, subfolder)
	}
}

// Absent tells whether err means that a path leads nowhere, not that it cannot be read.
func Absent(err error) bool {
	return files.Absent(err) || errors.Is(err, syscall.ELOOP)
}

// explainLimit rewords the errors of inotify's limits, which speak of disks and files.
func explainLimit(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return "no watches are left: raise fs.inotify.max_user_watches"
	case errors.Is(err, syscall.EMFILE):
		return "no watchers are left: raise the limit on open files or, on Linux, fs.inotify.max_user_instances"
	}
	return err.Error()
}
