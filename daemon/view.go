package daemon

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"

	"github.com/spvd/spvd/client/files"
)

var errOtherView = errors.New("the daemon sees other files than this program, as from another container: " +
	`give each an SPVD_DIR of its own, or end it with "spvd stop"`)

// checkView refuses a client to which paths may mean other files than they do here.
// One that only reads passes if it means the same folder.
func checkView(r *http.Request) error {
	folder := r.URL.Query().Get("root")
	if path := r.URL.Query().Get("path"); path != "" {
		folder = filepath.Dir(path)
	}
	view, theirFolder := r.Header.Get("Spvd-View"), r.Header.Get("Spvd-Folder")
	same := view == files.View()
	if view == "" { // It says nothing, as curl does, so the system is asked.
		conn, _ := r.Context().Value(connKey{}).(net.Conn)
		same, theirFolder = peerView(conn, folder)
	}
	if stamp, err := files.StampOf(folder); same || r.Method == http.MethodGet && err == nil && stamp.ID().String() == theirFolder {
		return nil
	}
	return refuse(http.StatusConflict, errOtherView)
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}
