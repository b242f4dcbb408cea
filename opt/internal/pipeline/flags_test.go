package pipeline

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

func parse(t *testing.T, flags ...string) *Plan {
	t.Helper()
	p, err := Parse(flags)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestString(t *testing.T) {
	for flags, want := range map[string]string{
		"":                           "",
		"--ccp --merge-blocks --ccp": "--ccp --merge-blocks --ccp",
		"-O --preserve-interface --fast-math --preserve-interface":      "--fast-math --preserve-interface -O",
		"--preserve-bindings --strip-debug":                             "--strip-debug",
		"-O --print-all --time-report --relax-block-layout":             "-O",
		"-O --skip-pass=unroll,copy --skip-pass=unroll":                 "--skip-pass=copy --skip-pass=unroll -O",
		"--target-env=vulkan1.0 --target-env=vulkan1.1":                 "--target-env=spv1.3",
		"--target-env=vulkan1.3":                                        "",
		"--skip-validation --target-env=vulkan1.0":                      "",
		"--max-id-bound=0x3FFFFF":                                       "",
		"--max-id-bound=0x400000":                                       "--max-id-bound=4194304",
		"--scalar-replacement --scalar-replacement=007":                 "--scalar-replacement --scalar-replacement=7",
		"--reduce-load-size=0.90 --reduce-load-size=2.0":                "--reduce-load-size --reduce-load-size=2",
		"--eliminate-local-multi-store --strip-reflect":                 "--ssa-rewrite --strip-nonsemantic",
		"--specialize=0x10=1,2=true --set-spec-const-default-value=3:4": "--specialize=2=true,16=1 --set-spec-const-default-value=3:4",
		"--strip-debug -O --compact-ids --strip-debug":                  "-O --strip-debug",
		"--canonicalize-ids -O --strip-debug":                           "-O --canonicalize-ids --strip-debug",
		"--canonicalize-ids --strip-debug --canonicalize-ids":           "--strip-debug --canonicalize-ids",
		"--canonicalize-ids --compact-ids":                              "--compact-ids",
	} {
		if got := parse(t, strings.Fields(flags)...).String(); got != want {
			t.Errorf("%q: got %q, want %q", flags, got, want)
		}
		if again := parse(t, strings.Fields(want)...).String(); again != want {
			t.Errorf("%q reads back as %q", want, again)
		}
	}
	if got, want := parse(t, "--set-spec-const-default-value=2:1\t 1:5").String(), `"--set-spec-const-default-value=1:5 2:1"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for flag, want := range map[string]string{
		"--strip-debgu":                          `unknown flag "--strip-debgu"; did you mean --strip-debug\?`,
		"-ccp":                                   `did you mean --ccp\?`,
		"-OS":                                    `did you mean -Os\?`,
		"--eliminate-dead-code":                  `did you mean --eliminate-dead-code-aggressive\?`,
		"--frobnicate":                           `^unknown flag "--frobnicate"$`,
		"--loop-fission=3":                       `^--loop-fission is a flag of spirv-opt that spvd does not implement`,
		"--ccp=1":                                `--ccp takes no value`,
		"--target-env":                           `--target-env needs a value`,
		"--scalar-replacement=":                  `--scalar-replacement needs a value`,
		"--scalar-replacement=-1":                `whole number`,
		"--reduce-load-size=nan":                 `must be a number`,
		"--target-env=vulkan9":                   `unknown environment "vulkan9": use one of .*vulkan1\.4`,
		"--max-id-bound=5":                       `at least 4194303`,
		"--skip-pass=unrol":                      `called "unrol"; did you mean unroll\?`,
		"--skip-pass=freeze":                     `no pass or rule that may be skipped`,
		"--specialize=,":                         `the list is empty`,
		"--specialize=1:2":                       `"1:2" is not ID=VALUE`,
		"--specialize=1=fast":                    `"fast" is not a number, true or false`,
		"--set-spec-const-default-value=1:2 1:3": `constant 1 has two values`,
	} {
		if _, err := Parse([]string{flag}); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want %s", flag, err, want)
		}
	}
}

// state returns what docs/flags.md must say of a flag.
func state(name string) string {
	switch f, ok := flagNamed(name); {
	case slices.Contains(refused, name) == ok:
		return "both accepted and refused, or neither"
	case !ok:
		return "refused"
	case slices.Contains(idle, name):
		return "no effect"
	case f.name() != name:
		return "as `" + f.name() + "`"
	}
	return "yes"
}

// commandLineFlags are read by the commands, and never reach a plan.
var commandLineFlags = []string{"-o", "-Oconfig", "-h", "--help", "--version"}

func TestDocsAreTrue(t *testing.T) {
	documented := map[string]string{}
	row := regexp.MustCompile("(?m)^\\| `(-[\\w-]+)[^|]*\\| ([^|]*) \\|[^|]*\\|$")
	for _, match := range row.FindAllStringSubmatch(string(read(t, "../../../docs/flags.md")), -1) {
		documented[match[1]] = match[2]
	}
	for _, name := range flagNames() {
		if got := strings.TrimSuffix(documented[name], ", spvd only"); got != state(name) {
			t.Errorf("%s: the table says %q, want %q", name, got, state(name))
		}
		delete(documented, name)
	}
	for name := range documented {
		if !slices.Contains(commandLineFlags, name) {
			t.Errorf("%s is in the table, but is no flag", name)
		}
	}
}

func TestKnowsSpirvOptsFlags(t *testing.T) {
	testmod.NeedTool(t, "spirv-opt")
	help, err := exec.Command("spirv-opt", "--help").Output()
	listed := regexp.MustCompile(`(?m)^  (-[\w-]+)`).FindAllSubmatch(help, -1)
	if err != nil || len(listed) < 50 {
		t.Fatalf("found %d flags: %v", len(listed), err)
	}
	known := slices.Concat(flagNames(), commandLineFlags)
	for _, match := range listed {
		if !slices.Contains(known, string(match[1])) {
			t.Errorf("%s is neither accepted nor refused", match[1])
		}
	}
}

func TestEachFlagHasAGolden(t *testing.T) {
	// These leave a module as it would be without them, and have their tests in this package.
	tested := []string{"--print-all", "--time-report", "--validate-after-all", "--max-id-bound"}
	paths, _ := filepath.Glob("../pass/testdata/*/*.txtar")
	line := regexp.MustCompile(`(?m)^flags: .*`)
	for _, path := range paths {
		for flag := range strings.FieldsSeq(string(line.Find(read(t, path)))) {
			name, _, _ := strings.Cut(flag, "=")
			tested = append(tested, name)
		}
	}
	for _, name := range flagNames() {
		if !slices.Contains(slices.Concat(tested, idle, refused), name) {
			t.Errorf("no golden test runs %s", name)
		}
	}
}
