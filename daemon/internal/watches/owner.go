package watches

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spvd/spvd/daemon/internal/compile/service"
	"github.com/spvd/spvd/daemon/internal/engine"
	"github.com/spvd/spvd/daemon/internal/mirror"
	"github.com/spvd/spvd/daemon/internal/project"
	"github.com/spvd/spvd/daemon/internal/publish"
	"github.com/spvd/spvd/daemon/internal/shader"
	"github.com/spvd/spvd/opt"
)

// owner is what a watch takes from the client that began it, and not from whoever started the daemon.
type owner struct {
	env   []string // For compilers. Nil is the daemon's.
	umask *fs.FileMode
	team  engine.Team
}

// like tells whether a watch would do the same for both owners.
func (o owner) like(other owner) bool {
	sameUmask := o.umask == other.umask || o.umask != nil && other.umask != nil && *o.umask == *other.umask
	return sameUmask && o.team == other.team && slices.Equal(o.env, other.env)
}

// lasting returns the variables that decide which compiler runs. Any other may be a secret, and is not saved.
func lasting(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		return !slices.ContainsFunc(lastingPrefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(variable), prefix) })
	})
}

var lastingPrefixes = []string{"PATH=", "PATHEXT=", "LD_", "DYLD_", "VULKAN_SDK=", "SLANG_", "WINEPREFIX=", "PYTHONPATH=", "VIRTUAL_ENV="}

// resumedEnv returns the daemon's environment, with the saved variables in place of its lasting ones.
func resumedEnv(saved []string) []string {
	if saved == nil {
		return nil
	}
	own := lasting(os.Environ())
	return append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return slices.Contains(own, variable) }), saved...)
}

// services returns what a mirror needs to work for o. Its compilers stay loaded until hold is released.
func (r *Registry) services(o owner, guard *project.Guard, hold *service.Hold) mirror.Services {
	return mirror.Services{
		Compile: func(ctx context.Context, who engine.Caller, job shader.Job) (*shader.Result, error) {
			who.Team = o.team
			return shader.CompileWithin(ctx, r.JobTimeout, r.Compiler.For(who, hold), o.env, job)
		},
		Optimize: func(ctx context.Context, who engine.Caller, module []byte, flags []string) (engine.Result, error) {
			config, err := opt.ParseFlags(flags...)
			if err != nil {
				return engine.Result{}, err
			}
			who.Team = o.team
			return r.Engine.Optimize(ctx, who, module, config, flags)
		},
		Recall:   r.Engine.Recall,
		Announce: r.Announce,
		Guard:    guard,
		Writer:   publish.Writer{Umask: o.umask, Patience: 100 * time.Millisecond}, // After that, each scan tries again.
		Workers:  r.Workers + 1,                                                    // One reads or writes while the others work.
		Log:      r.Log,
	}
}
