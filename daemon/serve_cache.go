package daemon

import (
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/store"
)

func (s *server) serveVerify(w http.ResponseWriter, r *http.Request) error {
	report, err := s.store.Verify(r.Context())
	return s.reportChange(w, report, err)
}

func (s *server) serveTrim(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "size")
	if err != nil {
		return err
	}
	size := uint64(s.maxSize)
	if query.Has("size") {
		if size, err = humanize.ParseBytes(query.Get("size")); err != nil {
			return refuse(http.StatusBadRequest, fmt.Errorf("%q is not a size such as 20MB or 5GiB", query.Get("size")))
		}
	}
	report, err := s.store.Trim(int64(min(size, uint64(s.maxSize))))
	return s.reportChange(w, report, err)
}

func (s *server) serveClear(w http.ResponseWriter, _ *http.Request) error {
	report, err := s.store.Clear()
	return s.reportChange(w, report, err)
}

func (s *server) serveExport(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := s.store.Export(r.Context(), w); err != nil {
		s.log.Warn("export failed", "error", err)
		panic(http.ErrAbortHandler) // The reply has begun, and only a broken connection shows that it is not whole.
	}
	return nil
}

func (s *server) serveImport(w http.ResponseWriter, r *http.Request) error {
	before := s.store.Stats().FileSize
	imported, err := s.store.Import(r.Context(), r.Body)
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, err)
	}
	err = s.store.Flush()
	return s.reportChange(w, store.Report{Kept: imported, SizeBefore: before, SizeAfter: s.store.Stats().FileSize}, err)
}

// reportChange ends a request that may have removed or replaced results.
func (s *server) reportChange(w http.ResponseWriter, report store.Report, err error) error {
	s.shelf.Clear()
	if err != nil {
		return err
	}
	return replyJSON(w, client.CacheReport{
		Entries: report.Kept, Removed: report.Removed, SizeBefore: report.SizeBefore, SizeAfter: report.SizeAfter,
	})
}
