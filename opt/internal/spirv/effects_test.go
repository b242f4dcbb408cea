package spirv

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// reviewed returns the group of each name in an archive of testdata, which is edited by hand.
func reviewed(t *testing.T, path string) map[string]string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	groups := map[string]string{}
	for _, file := range txtar.Parse(data).Files {
		for name := range strings.FieldsSeq(string(file.Data)) {
			if groups[name] != "" {
				t.Errorf("%s lists %s twice", path, name)
			}
			groups[name] = file.Name
		}
	}
	return groups
}

func groupOf(op Op) string {
	group := [...]string{Acts: "acts", Observes: "observes", ReadsImage: "reads an image", Guarded: "guarded", Pure: "pure"}[op.Effect()]
	switch {
	case op.EndsInvocation():
		return group + ", ends the invocation"
	case op.IsTerminator():
		return group + ", ends a block"
	case op.TakesDerivatives():
		return group + ", takes derivatives"
	}
	return group
}

func TestEveryOpcodeIsClassified(t *testing.T) {
	const path = "testdata/opcodes.txtar"
	groups := reviewed(t, path)
	for _, info := range Instructions() {
		if got, want := groupOf(Op(info.Opcode)), groups[info.Name]; want == "" {
			t.Errorf("%s is new: read its specification, and add it to %s and, unless it merely acts, to effects.go", info.Name, path)
		} else if got != want {
			t.Errorf("%s: effects.go says %q, and %s says %q", info.Name, got, path, want)
		}
		delete(groups, info.Name)
	}
	for name := range groups {
		t.Errorf("%s lists %s, which the grammar lacks", path, name)
	}
}

func TestEveryDecorationIsClassified(t *testing.T) {
	const path = "testdata/decorations.txtar"
	groups := reviewed(t, path)
	for _, e := range KindDecoration.Info().Enumerants {
		if groups[e.Name] == "" {
			t.Errorf("%s is new: read its specification, and add it to %s", e.Name, path)
		}
	}
}
