package daemon

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/spvd/spvd/daemon/internal/engine"
)

// teamOf returns the team tier that the client of r has named. One that says
// nothing, as curl does, may read from the daemon's own, but sends it no shader.
func (s *server) teamOf(w http.ResponseWriter, r *http.Request) engine.Team {
	if _, said := r.Header["Spvd-Remote"]; !said {
		return s.ownTeam.ReadOnly()
	}
	url := r.Header.Get("Spvd-Remote")
	if unquoted, err := strconv.Unquote(url); err == nil {
		url = unquoted
	}
	if _, brought := r.Header["Spvd-Remote-Variables"]; !brought && url == s.remote {
		return s.ownTeam
	}
	team, err := s.engine.Team(url, r.Header.Get("Spvd-Remote-Variables"))
	if err != nil {
		notify(w, err.Error()+"; going on without it")
	}
	return team
}

// passOnTeamWarning tells one client of each outage of its team tier.
func (s *server) passOnTeamWarning(w http.ResponseWriter, team engine.Team) {
	if warning := s.engine.TeamWarning(team); warning != "" {
		notify(w, warning)
	}
}

// serveUploads tells every client that asks, since the one warning may have gone to a thin client that kept quiet.
func (s *server) serveUploads(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if trouble := s.engine.AwaitUpload(ctx, s.teamOf(w, r)); trouble != "" {
		notify(w, trouble)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
