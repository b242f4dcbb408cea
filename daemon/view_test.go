package daemon

import (
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/spvd/spvd/client/files"
)

func TestAClientWithAnotherViewMayOnlyReadAFolderThatBothSee(t *testing.T) {
	folder := t.TempDir()
	stamp, err := files.StampOf(folder)
	if err != nil {
		t.Fatal(err)
	}
	same, path := stamp.ID().String(), "/?path="+url.QueryEscape(filepath.Join(folder, "a.spv"))
	for _, test := range []struct {
		method, target, view, folder string
		admitted                     bool
	}{
		{"POST", path, "", "", true},
		{"POST", path, files.View(), "", true},
		{"POST", path, "other", same, false},
		{"GET", path, "other", same, true},
		{"GET", "/?root=" + url.QueryEscape(folder), "other", same, true},
		{"GET", path, "other", "1:2", false},
		{"GET", path, "other", "", false},
		{"GET", "/", "other", "", false},
	} {
		r := httptest.NewRequest(test.method, test.target, nil)
		r.Header.Set("Spvd-View", test.view)
		r.Header.Set("Spvd-Folder", test.folder)
		if err := checkView(r); (err == nil) != test.admitted {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
