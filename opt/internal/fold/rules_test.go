package fold_test

import (
	"bytes"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/spvd/spvd/opt"
	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/fold"
)

// TestEveryRuleHasAGolden demands that each rule is named on the "rules:" line of
// a golden whose result is another without it. Package pass checks the results themselves.
func TestEveryRuleHasAGolden(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join("..", "pass", "testdata", "fold", "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	shown := map[string]bool{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text, flags := archive.Files[0].Data, wordsAfter("flags", archive)
		withAll := optimizeText(t, text, flags...)
		for _, rule := range wordsAfter("rules", archive) {
			shown[rule] = true
			if bytes.Equal(withAll, optimizeText(t, text, append(flags, "--skip-pass="+rule)...)) {
				t.Errorf("%s has the same result without %s", path, rule)
			}
		}
	}
	for _, rule := range fold.RuleNames() {
		if !shown[rule] {
			t.Errorf("no golden in pass/testdata/fold names %s on its rules line", rule)
		}
	}
}

func wordsAfter(directive string, archive *txtar.Archive) (words []string) {
	for _, match := range regexp.MustCompile(`(?m)^`+directive+`: (.*)$`).FindAllSubmatch(archive.Comment, -1) {
		words = append(words, strings.Fields(string(match[1]))...)
	}
	return words
}

func optimizeText(t *testing.T, text []byte, flags ...string) []byte {
	t.Helper()
	module, err := asm.Assemble(text)
	if err != nil {
		t.Fatal(err)
	}
	config, err := opt.ParseFlags(flags...)
	if err != nil {
		t.Fatal(err)
	}
	result, err := opt.Optimize(t.Context(), module, config)
	if err != nil {
		t.Fatal(err)
	}
	return result.Module
}
