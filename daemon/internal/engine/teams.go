package engine

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/store"
)

// maxTiers bounds the tiers that are open. Each new S3 session token makes another.
const maxTiers = 16

// Team is the team tier that a client or a watch has named. The zero value is none.
//
// Its JSON holds no credential, so a watch can save it. A Team that was read back
// serves once some client of this daemon has named the same place.
type Team struct {
	Place string `json:"place,omitempty"`

	access   access
	readOnly bool
}

// access is all that it takes to reach a tier. No tier is used with another client's credentials.
type access struct{ url, variables string }

// ReadOnly returns t for look-ups alone.
func (t Team) ReadOnly() Team {
	t.readOnly = true
	return t
}

// teams are the tiers that are open.
type teams struct {
	mu      sync.Mutex
	tiers   []tier // The one that was named last comes last.
	retired client.Stats
	closing sync.WaitGroup
}

type tier struct {
	*store.Team
	access access
}

// Team returns the team tier at a URL, or none for "". variables are from client.TeamVariables.
func (e *Engine) Team(url, variables string) (Team, error) {
	if url == "" {
		return Team{}, nil
	}
	a := access{url, variables}
	opened, err := e.openTier(a)
	if err != nil {
		e.noteTrouble("a client's team cache was not used: " + err.Error())
		return Team{}, err
	}
	return Team{Place: opened.Place(), access: a}, nil
}

func (e *Engine) openTier(a access) (*store.Team, error) {
	all := &e.teams
	all.mu.Lock()
	defer all.mu.Unlock()
	if i := slices.IndexFunc(all.tiers, func(t tier) bool { return t.access == a }); i >= 0 {
		t := all.tiers[i]
		all.tiers = append(slices.Delete(all.tiers, i, i+1), t)
		return t.Team, nil
	}
	variables, _ := url.ParseQuery(a.variables) // What cannot be read is not set.
	opened, err := store.OpenTeam(a.url, store.TeamOptions{Logger: e.log, Getenv: variables.Get})
	if err != nil {
		return nil, err
	}
	if all.tiers = append(all.tiers, tier{opened, a}); len(all.tiers) > maxTiers {
		oldest := all.tiers[0]
		all.tiers = slices.Delete(all.tiers, 0, 1)
		oldest.addTo(&all.retired)
		all.closing.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			e.closeTier(ctx, oldest)
		})
	}
	return opened, nil
}

// tier returns nil if t is none, or a place for which no credentials are known yet.
func (e *Engine) tier(t Team) *store.Team {
	if t.Place == "" {
		return nil
	} else if t.access.url != "" {
		opened, _ := e.openTier(t.access)
		return opened
	}
	for _, open := range slices.Backward(e.teams.open()) {
		if open.Place() == t.Place {
			return open.Team
		}
	}
	e.noteTrouble("a resumed watch does without its team cache until a client names it: " + t.String())
	return nil
}

// String returns the tier's URL without credentials and parameters, or "" for none.
func (t Team) String() string {
	name, _, _ := strings.Cut(t.Place, "#")
	return name
}

func (all *teams) open() []tier {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.tiers)
}

// TeamWarning returns one line for the user the first time it is called after t began to fail.
func (e *Engine) TeamWarning(t Team) string {
	if tier := e.tier(t); tier != nil {
		return tier.Warning()
	}
	return ""
}

// AwaitUpload returns once it is known whether t takes uploads, with a line for the user if it is failing.
func (e *Engine) AwaitUpload(ctx context.Context, t Team) string {
	if tier := e.tier(t); tier != nil {
		return tier.AwaitUpload(ctx)
	}
	return ""
}

// TeamNames lists the tiers in use, without credentials.
func (e *Engine) TeamNames() (names []string) {
	for _, t := range e.teams.open() {
		names = append(names, t.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t tier) addTo(stats *client.Stats) {
	s := t.Stats()
	stats.RemoteErrors += s.Errors
	stats.RemoteUploads += s.Uploads
	stats.RemoteDropped += s.Dropped
	stats.RemoteSeconds += s.Waited.Seconds()
}

// stats has only the figures of the team tiers.
func (all *teams) stats() client.Stats {
	all.mu.Lock()
	defer all.mu.Unlock()
	stats, seen := all.retired, map[string]bool{}
	for _, t := range slices.Backward(all.tiers) {
		t.addTo(&stats)
		// A wrong password is no problem any more once the same place has been named with another.
		if problem := t.Stats().Problem; problem != "" && !seen[t.Place()] {
			stats.RemoteProblem = cmp.Or(stats.RemoteProblem, problem)
			stats.Problems = append(stats.Problems, "team cache "+t.String()+": "+problem)
		}
		seen[t.Place()] = true
	}
	return stats
}

// closeTeams returns a line for each tier that has not got all its uploads.
func (e *Engine) closeTeams(ctx context.Context) (losses []string) {
	for _, t := range e.teams.open() {
		if lost := e.closeTier(ctx, t); lost != "" {
			losses = append(losses, lost)
		}
	}
	e.teams.closing.Wait()
	return losses
}

func (e *Engine) closeTier(ctx context.Context, t tier) (losses string) {
	_ = t.Close(ctx) // All that matters of a failure is what was lost.
	if losses = t.Losses(); losses != "" {
		e.log.Warn(losses)
	}
	return losses
}
