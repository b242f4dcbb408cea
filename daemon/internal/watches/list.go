package watches

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/spvd/spvd/client"
)

const listVersion = 1

// savedList is the file of detached watches. They are the user's
// data, so it lies beside the store, which may be lost at any time.
type savedList struct {
	path     string
	readOnly error // Why the file must be left alone, if it must.
}

type listFile struct {
	Version int          `json:"version"`
	Watches []savedWatch `json:"watches"`
}

type savedWatch struct {
	Root    string   `json:"root,omitempty"`
	Out     string   `json:"out,omitempty"`
	Flags   []string `json:"flags,omitempty"`
	Poll    bool     `json:"poll,omitempty"`
	Project string   `json:"project,omitempty"`
	Text    string   `json:"text,omitempty"` // The project's last good settings, which outlast a bad edit.
}

func (w *Watch) saved() savedWatch {
	return savedWatch{w.spec.Root, w.spec.Out, w.spec.Flags, w.spec.Poll, w.spec.Project, w.text}
}

func (s savedWatch) spec() client.Watch {
	return client.Watch{Root: s.Root, Out: s.Out, Flags: s.Flags, Poll: s.Poll, Project: s.Project, Detach: true}
}

func (l *savedList) load(log *slog.Logger) []savedWatch {
	text, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var file listFile
	damage := json.Unmarshal(text, &file)
	for _, entry := range file.Watches {
		if _, err := normalize(entry.spec()); err != nil {
			damage = err
		}
	}
	switch {
	case err != nil:
		l.readOnly = err
	case file.Version > listVersion:
		l.readOnly = fmt.Errorf("%s: a newer spvd wrote it (format %d)", l.path, file.Version)
	case damage != nil || file.Version != listVersion:
		log.Error("the list of watches is damaged, and is set aside", "file", l.path+".damaged", "cause", damage)
		l.readOnly = os.Rename(l.path, l.path+".damaged")
	default:
		return file.Watches
	}
	if l.readOnly != nil {
		log.Warn("the list of watches is left alone", "cause", l.readOnly)
	}
	return nil
}

func (l *savedList) store(watches []savedWatch) error {
	if l.readOnly != nil {
		return l.readOnly
	}
	draft, err := os.OpenFile(l.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(draft)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(listFile{listVersion, watches}), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), l.path)
}
