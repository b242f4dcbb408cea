package daemon

import (
	"errors"
	"net/http"
	"path/filepath"

	"github.com/spvd/spvd/client/files"
)

var errOtherView = errors.New("the daemon sees other files than this program, as from another container: " +
	`give each an SPVD_DIR of its own, or end it with "spvd stop"`)

// checkView refuses a client to which paths may mean other files than they do here. One that only
// reads passes if it shows that it means the same folder, and so does one that says nothing.
func checkView(r *http.Request) error {
	if theirs := r.Header.Get("Spvd-View"); theirs == "" || theirs == files.View() {
		return nil
	}
	if r.Method == http.MethodGet {
		folder := r.URL.Query().Get("root")
		if path := r.URL.Query().Get("path"); path != "" {
			folder = filepath.Dir(path)
		}
		if stamp, err := files.StampOf(folder); err == nil && stamp.ID().String() == r.Header.Get("Spvd-Folder") {
			return nil
		}
	}
	return refuse(http.StatusConflict, errOtherView)
}
