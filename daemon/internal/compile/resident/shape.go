package resident

import (
	"bytes"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/spvd/spvd/daemon/internal/compile"
)

// shapeName is equal for units that a worker gets right or wrong together: one
// compiler and the same options, whatever the sources, stages and macros. Releases
// differ on a byte-order mark and on <includes>, so each of those needs a proof of its own.
func shapeName(u *compile.Unit) string {
	marked := bytes.HasPrefix(u.Texts[u.Files[0].Text], []byte("\ufeff"))
	angled := slices.ContainsFunc(u.Files, func(file compile.File) bool {
		return slices.ContainsFunc(file.Links, func(link compile.Link) bool { return link.Angled && link.To >= 0 })
	})
	return fmt.Sprintf("%x %q %t %t %t", u.Compiler.ID, u.Command.Options, u.Command.HLSL, marked, angled)
}

// groupOf is equal for units that one process can take. A run of glslc has its options and stage for life.
func groupOf(u *compile.Unit, way string) string {
	if way == compile.ByPipes {
		return fmt.Sprintf("%x %q %t %s %s", u.Compiler.ID, u.Command.Options, u.Command.HLSL, u.Command.Stage, path.Ext(u.Command.Source))
	}
	return string(u.Compiler.ID[:])
}

// flavourOf is equal for units that need the same built-in symbols, whose set-up is the cost of a cold compiler.
func flavourOf(u *compile.Unit) string {
	_, version, _ := bytes.Cut(u.Texts[u.Files[0].Text], []byte("#version"))
	version, _, _ = bytes.Cut(version, []byte("\n"))
	return fmt.Sprintf("%q %t %.20s", u.Command.Options, u.Command.HLSL, bytes.TrimSpace(version))
}

// waysFor returns how a unit's compiler might be kept resident, the best first.
func waysFor(u *compile.Unit) (ways []string) {
	if slices.ContainsFunc(u.Compiler.Loader, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return value != "" && (name == "LD_PRELOAD" || name == "LD_AUDIT") // What these do to another program is unknown.
	}) {
		return nil
	}
	if u.Compiler.Library() != "" {
		ways = append(ways, compile.ByLibrary)
	}
	if u.Compiler.Tool == compile.Glslc && runtime.GOOS != "windows" && !u.Command.Debug {
		ways = append(ways, compile.ByPipes)
	}
	return ways
}
