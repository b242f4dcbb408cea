package client

import (
	"path/filepath"
	"slices"

	"github.com/spvd/spvd/client/files"
)

// viewHeaders tell the daemon what this process means by a path. See files.View.
func viewHeaders(request Request) []string {
	view := files.View()
	if view == "" {
		return nil
	}
	headers := []string{"Spvd-View: " + view}
	folder := request.Query.Get("root")
	if path := request.Query.Get("path"); path != "" {
		folder = filepath.Dir(path)
	}
	if folder != "" && slices.Contains([]string{"", "GET"}, request.Method) {
		if stamp, err := files.StampOf(folder); err == nil {
			headers = append(headers, "Spvd-Folder: "+stamp.ID().String())
		}
	}
	return headers
}
