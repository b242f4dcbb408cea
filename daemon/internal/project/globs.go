package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// globs are valid patterns, each matched against a whole name.
type globs []string

// parseGlobs follows .gitignore: a pattern with no slash inside it matches at any depth.
func (p *Project) parseGlobs(key string, patterns []string) (globs, error) {
	var parsed globs
	for i, pattern := range patterns {
		glob := strings.TrimSuffix(pattern, "/")
		switch {
		case glob == "" || !doublestar.ValidatePattern(glob):
			return nil, p.errorf(fmt.Sprint(key, ".", i), "%q is not a valid glob", pattern)
		case strings.HasPrefix(glob, "!"):
			return nil, p.errorf(fmt.Sprint(key, ".", i), "%q: globs have no negation; use exclude, or an earlier recipe", pattern)
		case !strings.Contains(glob, "/"):
			glob = "**/" + glob
		}
		parsed = append(parsed, strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"))
	}
	return parsed, nil
}

func (g globs) match(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// matchBelow lets a pattern that names a folder stand for all that is in it.
func (g globs) matchBelow(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if g.match(name) {
			return true
		}
	}
	return false
}

// nameEnding tells whether a pattern asks for file with its ending, as "*.glsl" does and "fx/*" does not.
func (g globs) nameEnding(file string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		return !strings.HasSuffix(pattern, "*") && doublestar.MatchUnvalidated(pattern, file)
	})
}
