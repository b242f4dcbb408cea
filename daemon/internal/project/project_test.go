package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const example = `# A comment.
[[root]]
path = "."
out = "out"
include = ["*.frag.spv", "/*.vert.spv", "compute/"]
exclude = ["third_party", "old/**/*.frag.spv"]

[[root]]
path = "ui"
out = "ui-out"

[[recipe]]
match = ["compute"]
flags = ["-Os"]
variants.low = ["--strip-debug"]

[[recipe]]
match = ["raw.*"]
flags = []
`

// describe returns "output flags" for each result of a file.
func describe(root *Root, file string) string {
	if !root.WantsFile(file) {
		return "ignored"
	} else if root.Conflict(file) != nil {
		return "conflict"
	}
	var results []string
	for _, variant := range root.Variants(file) {
		results = append(results, strings.Join(append([]string{outputName(file, variant.Name)}, variant.Flags...), " "))
	}
	return strings.Join(results, ", ")
}

func TestRulesInEveryEncoding(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)
	if err != nil {
		t.Fatal(err)
	}
	for encoding, saved := range map[string]string{
		"plain": example, "Notepad": "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"), "PowerShell": utf16,
	} {
		file := filepath.Join(t.TempDir(), FileName)
		if err := os.WriteFile(file, []byte(saved), 0o666); err != nil {
			t.Fatal(err)
		}
		text, err := Read(file)
		if err != nil {
			t.Fatal(err)
		}
		p, err := Parse(file, text)
		if err != nil {
			t.Fatalf("%s: %v", encoding, err)
		}
		for name, want := range map[string]string{
			"deep/a.frag.spv":          "deep/a.frag.spv -O",
			"a.vert.spv":               "a.vert.spv -O",
			"deep/a.vert.spv":          "ignored",
			"a.frag":                   "ignored",
			"x/third_party/a.frag.spv": "ignored",
			"old/x/a.frag.spv":         "ignored",
			"out/a.frag.spv":           "ignored",
			"ui-out/a.frag.spv":        "ignored",
			"deep/raw.frag.spv":        "deep/raw.frag.spv",
			"compute/a.spv":            "compute/a.spv -Os, compute/a.low.spv --strip-debug -Os",
			"compute/a.low.spv":        "conflict",
		} {
			if got := describe(p.Roots[0], name); got != want {
				t.Errorf("%s: %s: got %q, want %q", encoding, name, got, want)
			}
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const root = "[[root]]\npath = 'src'\nout = 'out'\n"
	for text, want := range map[string]string{
		"":                                         ":1: a project needs at least one [[root]]",
		root + "colour = 1":                        `:4: unknown key "root.colour"`,
		root + "include = 'a'":                     ":4: ",
		root + "include = ['a'\n\n[[root]]":        ":6: ",
		root + "exclude = [\n'a',\n'[b',\n]":       `:6: "[b" is not a valid glob`,
		root + "exclude = ['!a']":                  `:4: "!a": globs have no negation`,
		root + "\n[[root]]\nout = 'x'":             ":5: a [[root]] needs a path and an out",
		root + "[[root]]\npath = 'b'\nout = 'out'": `:6: "out" is the out of another root`,
		root + root:                                `:5: "src" is a root already`,
		root + "[[root]]\npath = 'b'\nout = 'src'": ":6: ",
		"\nroot = [{path = 'a', out = 'b'},\n {path = 'c', out = 'c'}]":       ":3: ",
		root + "[[recipe]]\n[[recipe]]\nflags = [\n'-O',\n'--no-such-pass']":  ":8: ",
		root + "[[recipe]]\nflags = ['--time-report']":                        ":5: --print-all and --time-report",
		root + "[[recipe]]\n[recipe.variants]\na = []\n'../b' = []":           `:7: variant "../b"`,
		root + "[[recipe]]\n[[recipe]]\n[recipe.variants]\na = ['--no-such']": ":7: ",
	} {
		file := filepath.Join(t.TempDir(), FileName)
		if _, err := Parse(file, text); err == nil || !strings.HasPrefix(err.Error(), file+want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}
