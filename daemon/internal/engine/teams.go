package engine

import (
	"context"
	"log/slog"
	"sync"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/store"
)

// Team is the team tier that a client or a watch has named. The zero value is none.
//
// Its JSON holds no credential, so a watch can save it. A Team that was read back
// serves once some client of this daemon has named the same place.
type Team struct {
	Place string `json:"place,omitempty"`

	access   string // The URL, credentials included.
	readOnly bool
}

// ReadOnly returns t for look-ups alone.
func (t Team) ReadOnly() Team {
	t.readOnly = true
	return t
}

// teams are the tiers that have been named so far.
type teams struct {
	log *slog.Logger

	mu       sync.Mutex
	byAccess map[string]*store.Team
	byPlace  map[string]*store.Team // The latest to be named.
}

// Team returns the team tier at a URL, or none for "".
func (e *Engine) Team(url string) (Team, error) {
	if url == "" {
		return Team{}, nil
	}
	all := &e.teams
	all.mu.Lock()
	defer all.mu.Unlock()
	tier := all.byAccess[url]
	if tier == nil {
		var err error
		if tier, err = store.OpenTeam(url, store.TeamOptions{Logger: all.log}); err != nil {
			return Team{}, err
		}
		if all.byAccess == nil {
			all.byAccess, all.byPlace = map[string]*store.Team{}, map[string]*store.Team{}
		}
		all.byAccess[url] = tier
	}
	all.byPlace[tier.String()] = tier
	return Team{Place: tier.String(), access: url}, nil
}

func (all *teams) tier(t Team) *store.Team {
	if t.Place == "" {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if t.access == "" {
		return all.byPlace[t.Place]
	}
	return all.byAccess[t.access]
}

// TeamWarning returns one line for the user the first time it is called after t began to fail.
func (e *Engine) TeamWarning(t Team) string {
	if tier := e.teams.tier(t); tier != nil {
		return tier.Warning()
	}
	return ""
}

func (all *teams) addTo(stats *client.Stats) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, tier := range all.byAccess {
		s := tier.Stats()
		stats.RemoteErrors += s.Errors
		stats.RemoteUploads += s.Uploads
		stats.RemoteSeconds += s.Waited.Seconds()
		stats.RemoteProblem = max(stats.RemoteProblem, s.Problem)
	}
}

func (all *teams) close(ctx context.Context) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, tier := range all.byAccess {
		if err := tier.Close(ctx); err != nil {
			all.log.Warn("some results were not uploaded", "error", err)
		}
	}
}
