package pass_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

var update = flag.Bool("update", false, "rewrite the expected outputs in testdata")

// TestGolden runs each archive in testdata. It holds the file "in", which is assembly,
// and "want", the disassembled result. Its comment is prose, but for lines that start with:
//
//	flags: FLAGS      the optimizer's flags
//	has: REGEXP       the result matches
//	lacks: REGEXP     it does not
//	count: N REGEXP   it matches N times
//	warning: REGEXP   a warning matches; without this line there may be none
//	error: REGEXP     the run fails so, and there is no "want"
//	invalid: in       spirv-val refuses the input, as it does HLSL before legalization
//
// The patterns say what the test is about, and -update never changes them.
func TestGolden(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join("testdata", "*", "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no tests: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			runGolden(t, path)
		})
	}
}

var directive = regexp.MustCompile(`(?m)^(flags|has|lacks|count|warning|error|invalid): (.*)$`)

func runGolden(t *testing.T, path string) {
	archive := must(txtar.ParseFile(path))(t)
	directives := map[string][]string{}
	for _, match := range directive.FindAllStringSubmatch(string(archive.Comment), -1) {
		directives[match[1]] = append(directives[match[1]], match[2])
	}
	input := must(asm.Assemble(archive.Files[0].Data))(t)
	config := must(opt.ParseFlags(strings.Fields(strings.Join(directives["flags"], " "))...))(t)
	result, err := opt.Optimize(t.Context(), input, config)
	if want := directives["error"]; want != nil && err != nil && matches(want[0], err.Error()) > 0 {
		return
	} else if want != nil || err != nil {
		t.Fatalf("got error %v, want %q", err, want)
	}
	warnings := strings.Join(result.Warnings, "\n")
	if want := directives["warning"]; want == nil && warnings != "" || want != nil && matches(want[0], warnings) == 0 {
		t.Errorf("got warnings %q, want %q", warnings, want)
	}
	text := must(asm.Disassemble(result.Module, asm.Options{NoHeader: true, NoIndent: true}))(t)
	checkPatterns(t, directives, string(text))
	checkOutput(t, path, archive, text)
	t.Run("spirv-val", func(t *testing.T) {
		testmod.NeedTool(t, "spirv-val")
		if !slices.Contains(directives["invalid"], "in") {
			if err := testmod.Validate(input); err != nil {
				t.Errorf("input: %v", err)
			}
		}
		if err := testmod.Validate(result.Module); err != nil {
			t.Errorf("output: %v", err)
		}
	})
}

func matches(pattern, text string) int {
	return len(regexp.MustCompile("(?m)"+pattern).FindAllStringIndex(text, -1))
}

func checkPatterns(t *testing.T, directives map[string][]string, text string) {
	var failed []string
	for _, pattern := range directives["has"] {
		if matches(pattern, text) == 0 {
			failed = append(failed, "has: "+pattern)
		}
	}
	for _, pattern := range directives["lacks"] {
		if matches(pattern, text) > 0 {
			failed = append(failed, "lacks: "+pattern)
		}
	}
	for _, line := range directives["count"] {
		number, pattern, _ := strings.Cut(line, " ")
		if got := matches(pattern, text); strconv.Itoa(got) != number {
			failed = append(failed, fmt.Sprintf("count: %s (got %d)", line, got))
		}
	}
	if failed != nil {
		t.Errorf("these do not hold:\n%s\nin:\n%s", strings.Join(failed, "\n"), text)
	}
}

func checkOutput(t *testing.T, path string, archive *txtar.Archive, got []byte) {
	if *update {
		archive.Files = append(archive.Files[:1], txtar.File{Name: "want", Data: got})
		if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if len(archive.Files) < 2 {
		t.Fatal("no expected output: run with -update, and read it")
	}
	if d := diff.Diff("want", archive.Files[1].Data, "got", got); d != nil {
		t.Errorf("%s", d)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
