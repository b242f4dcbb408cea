package reduce

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/pipeline"
)

// idOrString matches strings too, so that a percent sign in one is not taken for an id.
var idOrString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)%\w+|"(?:[^"\\]|\\.)*"`) })

// changes shows what changes between two stages. Each has its own ids, so both
// texts take the name that an instruction has in the first one to mention it.
func changes(before, after *pipeline.Stage) (string, error) {
	names, taken := map[uint32]string{}, map[string]bool{}
	old, err := listing(before, func(origin uint32, name string) string {
		names[origin], taken[name] = name, true
		return name
	})
	if err != nil {
		return "", err
	}
	fresh := 0
	updated, err := listing(after, func(origin uint32, name string) string {
		if names[origin] == "" {
			for taken[name] || name[1] <= '9' {
				fresh++
				name = "%new" + strconv.Itoa(fresh)
			}
			names[origin], taken[name] = name, true
		}
		return names[origin]
	})
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(string(diff.Diff("before", []byte(old), "after", []byte(updated))), "diff before after\n"), nil
}

// listing disassembles a stage, and lets rename choose each mention of an id.
func listing(stage *pipeline.Stage, rename func(origin uint32, name string) string) (string, error) {
	options := asm.Options{NoHeader: true, NoIndent: true}
	named, err := asm.Disassemble(stage.Encoded, options)
	if err != nil {
		return "", err
	}
	options.RawIDs = true
	raw, err := asm.Disassemble(stage.Encoded, options)
	if err != nil {
		return "", err
	}
	numbers := idOrString().FindAllString(string(raw), -1)
	return idOrString().ReplaceAllStringFunc(string(named), func(token string) string {
		id, err := strconv.Atoi(numbers[0][1:])
		numbers = numbers[1:]
		switch {
		case err != nil:
			return token
		case stage.Origins[id] == 0:
			return "%*" // A debug line or scope, to which nothing refers.
		}
		return rename(stage.Origins[id], token)
	}), nil
}
