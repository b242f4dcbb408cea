package opt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spvd/spvd/opt/asm"
	"github.com/spvd/spvd/opt/internal/testkit/testmod"
)

// typedModule has a constant of each type, named for the type with a "c" in front.
const typedModule = `; Version: 1.4
	OpCapability Shader
	OpCapability Linkage
	OpCapability Int64
	OpCapability Float64
	%%glsl = OpExtInstImport "GLSL.std.450"
	OpMemoryModel Logical GLSL450
	OpDecorate %%cf LinkageAttributes "constant" Export
	%%void = OpTypeVoid
	%%b = OpTypeBool
	%%i = OpTypeInt 32 1
	%%u = OpTypeInt 32 0
	%%l = OpTypeInt 64 0
	%%f = OpTypeFloat 32
	%%d = OpTypeFloat 64
	%%b2 = OpTypeVector %%b 2
	%%i2 = OpTypeVector %%i 2
	%%f2 = OpTypeVector %%f 2
	%%f3 = OpTypeVector %%f 3
	%%m22 = OpTypeMatrix %%f2 2
	%%m23 = OpTypeMatrix %%f3 2
	%%m32 = OpTypeMatrix %%f2 3
	%%s = OpTypeStruct %%f
	%%t = OpTypeStruct %%f
	%%w = OpTypeStruct %%i
	%%action = OpTypeFunction %%void
	%%cb = OpConstantTrue %%b
	%%ci = OpConstant %%i 1
	%%cu = OpConstant %%u 1
	%%cl = OpConstant %%l 1
	%%cf = OpConstant %%f 1
	%%cd = OpConstant %%d 1
	%%cb2 = OpConstantNull %%b2
	%%ci2 = OpConstantNull %%i2
	%%cf2 = OpConstantNull %%f2
	%%cf3 = OpConstantNull %%f3
	%%cm22 = OpConstantNull %%m22
	%%cm23 = OpConstantNull %%m23
	%%cm32 = OpConstantNull %%m32
	%%cs = OpConstantNull %%s
	%s
	%%main = OpFunction %%void None %%action
	%%entry = OpLabel
	%s
	OpReturn
	%%unreachable = OpLabel
	%s
	OpReturn
	OpFunctionEnd`

// Each line is a valid instruction, and after "|" wrong types and operands for it.
var typedInstructions = `
	ConvertSToF f ci | f cf | i ci | f2 ci
	ConvertUToF f cl | f cb
	ConvertFToS u cf | i ci | f cf
	ConvertFToU u cd | i cf
	UConvert l ci | u ci | l cf
	SConvert i cl | i cu
	FConvert d cf | f cf | d ci
	QuantizeToF16 f cf | d cd | f ci
	Bitcast l ci2 | l ci | i cb | s cf
	IAdd u ci cu | i ci cf | i ci cl | s cs cs
	FAdd f2 cf2 cf2 | f2 cf2 cf | m22 cm22 cm22
	UDiv u cu cu | i ci ci
	ShiftLeftLogical l cl ci | l ci ci | i ci cf | i2 ci2 ci
	BitFieldUExtract i ci cu cl | i cf ci ci | i ci cf ci | u ci ci ci
	BitFieldInsert i ci ci cu cu | i ci cu ci ci
	BitReverse i ci | i cl | f cf
	BitCount l ci | i cf | i ci2
	Any b cb2 | b cb | b ci2 | b2 cb2
	IsNan b2 cf2 | b ci | b cf2 | f cf
	IEqual b ci cu | b ci cl | b cf cf | i ci ci
	FOrdLessThan b cf cf | b cf cd | b ci ci | b cf2 cf2
	LogicalNot b cb | b ci
	Dot f cf2 cf2 | f cf2 cf3 | f cf cf | d cf2 cf2 | i ci2 ci2
	VectorTimesScalar f2 cf2 cf | f cf cf | f2 cf2 cd | i2 ci2 ci
	MatrixTimesScalar m22 cm22 cf | m22 cm22 cd | f2 cf2 cf
	MatrixTimesVector f3 cm23 cf2 | f3 cm23 ci2 | f2 cm23 cf2 | f3 cm23 cf3
	VectorTimesMatrix f2 cf3 cm23 | i2 cf3 cm23 | f2 cf2 cm23
	MatrixTimesMatrix m22 cm32 cm23 | m22 cm23 cm32 | m22 cm22 cf2
	OuterProduct m23 cf3 cf2 | m23 cf2 cf3
	Transpose m23 cm32 | m23 cm23 | f2 cf2
	VectorExtractDynamic f cf2 ci | i cf2 ci | f cf2 cf | f cs ci
	VectorInsertDynamic f2 cf2 cf ci | f2 cf2 ci ci | f3 cf2 cf ci
	CopyLogical t cs | w cs | f cf
	CompositeConstruct s cf | s ci | f cf
	Sqrt f cf | i ci | f cd | f2 cf
	FClamp f2 cf2 cf2 cf2 | f2 cf2 cf cf
	SMin u ci cu | f cf cf | i ci cl
	Length f cf2 | f2 cf2 | f ci2
	Normalize f2 cf2 | f3 cf2
	Distance f cf2 cf2 | f cf2 cf3
	Cross f3 cf3 cf3 | f2 cf2 cf2
	Ldexp f cf ci | f cf cf
	Determinant f cm22 | f cm23
	PackHalf2x16 u cf2 | u cf3 | f cf2
	UnpackHalf2x16 f2 cu | f2 cf`

func TestWrongTypesAreRefusedWhereverTheyStand(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(typedInstructions)) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		for i, form := range strings.Split(rest, "|") {
			typ, operands, _ := strings.Cut(strings.TrimSpace(form), " ")
			operands = "%" + strings.ReplaceAll(operands, " ", " %")
			inst := fmt.Sprintf("%%r = Op%s %%%s %s", name, typ, operands)
			if _, err := asm.Assemble([]byte(inst)); err != nil {
				inst = fmt.Sprintf("%%r = OpExtInst %%%s %%glsl %s %s", typ, name, operands)
			}
			checkVerdict(t, inst, fmt.Sprintf(typedModule, "", inst, ""), i == 0)
			checkVerdict(t, "unreachable "+inst, fmt.Sprintf(typedModule, "", "", inst), i == 0)
			if name == "IAdd" || name == "IEqual" || name == "ShiftLeftLogical" {
				inst = fmt.Sprintf("%%r = OpSpecConstantOp %%%s %s %s", typ, name, operands)
				checkVerdict(t, inst, fmt.Sprintf(typedModule, inst, "", ""), i == 0)
			}
		}
	}
	phi := "OpBranch %join\n%join = OpLabel\n%r = OpPhi %f %cf %entry %ci %other"
	checkVerdict(t, "a phi's unreachable value", fmt.Sprintf(typedModule, "", phi, "OpReturn\n%other = OpLabel\nOpBranch %join\n%last = OpLabel"), false)
}

func checkVerdict(t *testing.T, what, text string, valid bool) {
	t.Helper()
	module, err := asm.Assemble([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if _, err := optimizeWith(t.Context(), module, "-O"); (err == nil) != valid || err != nil && !strings.Contains(err.Error(), "do not agree") {
		t.Errorf("%s: got %v, want valid: %v", what, err, valid)
	}
	if valid && !strings.HasPrefix(what, "unreachable") {
		t.Run("spirv-val", func(t *testing.T) {
			testmod.NeedTool(t, "spirv-val")
			if err := testmod.Validate(module); err != nil {
				t.Errorf("%s: %v", what, err)
			}
		})
	}
}
