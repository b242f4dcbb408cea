package cli

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFlagsMayStandAnywhereAndKeepTheirOrder(t *testing.T) {
	got, err := Parse([]string{
		"--ccp", "-o", "-odd.spv", "--set-spec-const-default-value", "1:2 3:-4", "-", "--target-env", "vulkan1.1", "--ccp",
	})
	want := &Args{
		Flags:  []string{"--ccp", "--set-spec-const-default-value=1:2 3:-4", "--target-env=vulkan1.1", "--ccp"},
		Inputs: []string{"-"},
		Output: "-odd.spv",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func parseFlagFile(t *testing.T, text string) (*Args, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("flags.cfg", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Parse([]string{"--first", "-Oconfig=flags.cfg", "--last"})
}

func TestFlagFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "# Don't ship names.\n\n  -O\t--strip-debug # Smaller.\n--set-spec-const-default-value\n\"1:2 3:4\"\n--skip-pass='ccp'"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	want := []string{"--first", "-O", "--strip-debug", "--set-spec-const-default-value=1:2 3:4", "--skip-pass=ccp", "--last"}
	for _, text := range []string{clean, crlf, "\ufeff" + crlf, wide, strings.ReplaceAll(clean, "\n", "\r")} {
		if got, err := parseFlagFile(t, text); err != nil || !slices.Equal(got.Flags, want) {
			t.Errorf("%q gave %q, %v", text, got.Flags, err)
		}
	}
}

func TestFlagFileErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"-O\r\nstrip-debug":      `flags.cfg:2: "strip-debug" is not a flag`,
		"\n\n-Oconfig=flags.cfg": "flags.cfg:3: -Oconfig cannot be used inside a flag file",
		"--specialize \"1=2\n\"": "flags.cfg:1: a quote is not closed",
		"--target-env":           "flags.cfg:1: --target-env needs a value",
	} {
		if _, err := parseFlagFile(t, text); err == nil || err.Error() != want {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
	args, _ := parseFlagFile(t, "--ccp\n--cpp=1")
	for refusal, origin := range map[string]string{
		`unknown flag "--cpp=1"; did you mean --ccp?`: "flags.cfg:2: ",
		`unknown flag --last; did you mean --ccp?`:    "",
	} {
		if got := args.Locate(errors.New(refusal)); got.Error() != origin+refusal {
			t.Errorf("got %q, want it to begin with %q", got, origin)
		}
	}
}

func TestPrintable(t *testing.T) {
	const text, want = "é 影 \"a\\b\"\n\x1b[2J\u009b\xff\u202e", `é 影 "a\b"\n\x1b[2J\u009b\xff\u202e`
	if got := Printable(text); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
