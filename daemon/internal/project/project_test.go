package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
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
	}
	var results []string
	for _, t := range root.Targets(file) {
		results = append(results, strings.Join(slices.Concat([]string{t.OutputName()}, t.Defines, t.Flags(nil)), " "))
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
		} {
			if got := describe(p.Roots[0], name); got != want {
				t.Errorf("%s: %s: got %q, want %q", encoding, name, got, want)
			}
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const root = "[[root]]\npath = 'src'\nout = 'out'\n"
	const compiled = root + "[[recipe]]\ncompile = ['glslc']\n"
	hundred := "[" + strings.Repeat("1, ", 100) + "]"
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

		root + "[[recipe]]\ncompile = []":                                  ":5: the command to compile with names no program",
		root + "[[recipe]]\ncompile = ['dxc', '-spirv']":                   ":5: spvd does not know the options of dxc",
		root + "[[recipe]]\ncompile = ['dxc', '{in}']":                     ":5: the command of dxc needs both",
		root + "[[recipe]]\ndefines.A = [1]":                               ":5: defines need a compiler",
		root + "[[recipe]]\nvariants.a = [\n'-O',\n'-DA=1']":               ":7: -DA=1 needs a compiler",
		compiled + "defines.A = []":                                        ":6: A has no values",
		compiled + "defines.A = 1":                                         ":6: ",
		compiled + "defines.A = [[1]]":                                     ":6: A: a value is",
		compiled + "defines.'A B' = [1]":                                   `:6: define "A B=1"`,
		compiled + "defines.'A=B' = [1]":                                   `:6: define`,
		compiled + `defines.A = ["1\n2"]`:                                  ":6: define",
		compiled + "defines.A = [0, 1]\nskip = [{A = 0},\n{B = 1}]":        ":8: B=1 is not among",
		compiled + "defines.A = [0, 1]\nskip = [{}]":                       ":7: skip leaves no permutation",
		compiled + "[recipe.defines]\nA = " + hundred + "\nB = " + hundred: ":8: the recipe makes more than the limit of 4096",
	} {
		file := filepath.Join(t.TempDir(), FileName)
		if _, err := Parse(file, text); err == nil || !strings.HasPrefix(err.Error(), file+want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

const shaders = `
[[root]]
path = "."
out = "."

[[recipe]]
match = ["lit.*"]
compile = ["glslc"]
defines = { SHADOWS = [false, true], LIGHTS = [0x1, 4] }
skip = [{ SHADOWS = 1, LIGHTS = 4 }]
variants.low = ["-DLIGHTS=1", "--strip-debug"]

[[recipe]]
match = ["*.fx", "odd.*"]
compile = ["fxc", "{in}", "/Fo{out}"]
defines.TINT = ["vec3(1, 0, 0)", 0.5]
flags = []

[[recipe]]
compile = ["glslc"]
`

func shaderRoot(t *testing.T) *Root {
	p, err := Parse(filepath.Join(t.TempDir(), FileName), shaders)
	if err != nil {
		t.Fatal(err)
	}
	return p.Roots[0]
}

func TestShaderRecipes(t *testing.T) {
	root := shaderRoot(t)
	for name, want := range map[string]string{
		"fx/a.vert": "fx/a.vert.spv -O",
		"lit.frag": "lit.frag.LIGHTS-1.SHADOWS-0.spv LIGHTS=1 SHADOWS=0 -O, lit.frag.LIGHTS-1.SHADOWS-1.spv LIGHTS=1 SHADOWS=1 -O, " +
			"lit.frag.LIGHTS-4.SHADOWS-0.spv LIGHTS=4 SHADOWS=0 -O, " +
			"lit.frag.low.SHADOWS-0.spv LIGHTS=1 SHADOWS=0 --strip-debug -O, lit.frag.low.SHADOWS-1.spv LIGHTS=1 SHADOWS=1 --strip-debug -O",
		"a.fx": fmt.Sprintf("a.fx.%016x.spv TINT=vec3(1, 0, 0), a.fx.TINT-0.5.spv TINT=0.5", xxhash.Sum64String(`"TINT=vec3(1, 0, 0)"`)),

		"a.vert.spv": "ignored", "lit.txt": "ignored", "odd.txt": "ignored", "common.glsl": "ignored",
		"a.vert~": "ignored", ".#a.vert": "ignored", "fx/._a.vert": "ignored", "a.vert___jb_tmp___": "ignored",
	} {
		if got := describe(root, name); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}

func TestFind(t *testing.T) {
	root := shaderRoot(t)
	for _, c := range []struct{ variant, defines, want string }{
		{"", "SHADOWS=1|LIGHTS=4|LIGHTS=1", "LIGHTS=1 SHADOWS=1"},
		{"low", "LIGHTS=1|SHADOWS=0", "low SHADOWS=0"},
		{"low SHADOWS=0", "SHADOWS=1", "low SHADOWS=1"},
		{"", "LIGHTS=4|SHADOWS=1", "LIGHTS=4 SHADOWS=1 on demand"},
		{"low", "low|LIGHTS=2|A=b c|B=", `low "A=b c" B= LIGHTS=2 +low on demand`},
		{"high", "A=1", `variant "high" not found`},
		{"", "1A=1", `define "1A=1": a name has only letters, digits and _, and no digit first`},
	} {
		target, err := root.Find("lit.frag", c.variant, strings.Split(c.defines, "|"))
		got := fmt.Sprint(err)
		if err == nil {
			if got = target.ID; target.OnDemand {
				got += " on demand"
			}
			if again, err := root.Find("lit.frag", target.ID, nil); err != nil || !slices.Equal(again.Defines, target.Defines) {
				t.Errorf("%s leads to %v, %v", target.ID, again, err)
			}
		}
		if got != c.want {
			t.Errorf("%q with %s: got %s, want %s", c.variant, c.defines, got, c.want)
		}
	}
}
