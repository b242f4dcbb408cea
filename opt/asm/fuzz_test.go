package asm

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// seeds returns texts that are short, so that the fuzzer runs and shrinks them quickly.
func seeds(f *testing.F) []string {
	const prelude = "%glsl = OpExtInstImport \"GLSL.std.450\" %mine = OpExtInstImport \"NonSemantic.Mine\" %f32 = OpTypeFloat 32\n"
	forms := string(read(f, "testdata/forms.spvasm"))
	texts := []string{
		forms, "; Bound: 9\r\nOpUnknown(65000, 3) 1 %a", "!0x00020011 1", "OpName %1 !0x1b",
		"%1 = OpTypeInt 64 1 %2 = OpConstant %1 -1 OpSwitch %2 %3 5 %3", "%1 = OpTypeFloat 16 %2 = OpConstant %1 0x1.8p-20",
	}
	for line := range strings.Lines(forms) {
		if _, err := Assemble([]byte(prelude + line)); err == nil {
			texts = append(texts, prelude+line)
		}
	}
	return texts
}

func FuzzAssemble(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		module, err := Assemble(text)
		if err == nil {
			checkDisassembly(t, module)
		} else if e, ok := errors.AsType[*Error](err); !ok || strings.ContainsFunc(e.Message, unicode.IsControl) {
			t.Errorf("bad error %q", err)
		}
	})
}

func FuzzDisassemble(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add(assemble(f, text))
	}
	f.Fuzz(checkDisassembly)
}

// checkDisassembly demands that the text of a module, if it has one, is safe to print and loses nothing.
func checkDisassembly(t *testing.T, module []byte) {
	raw, err := Disassemble(module, Options{RawIDs: true})
	if err != nil {
		return
	}
	named := disassemble(t, module, Options{})
	isCode := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	if !utf8.ValidString(named) || strings.ContainsFunc(strings.ReplaceAll(named, "\r\n", ""), isCode) {
		t.Errorf("control codes in %q", named)
	}
	original := parse(t, module)
	if original.Bound() > idLimit { // Higher ids are given new numbers.
		return
	}
	original.BigEndian = false
	if !bytes.Equal(body(assemble(t, string(raw))), body(original.Bytes())) {
		t.Errorf("the module changed on the way through:\n%s", raw)
	}
	if len(assemble(t, named)) != len(module) {
		t.Errorf("the module changed on the way through:\n%s", named)
	}
}
