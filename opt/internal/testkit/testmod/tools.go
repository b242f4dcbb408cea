package testmod

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// NeedTool skips a test that lacks a program, or fails it in CI.
func NeedTool(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skipf("needs %s", name)
	}
}

// environments holds the oldest Vulkan that takes each minor version of SPIR-V.
var environments = [...]string{"vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"}

// Validate runs spirv-val on a module, by the rules of Vulkan.
func Validate(module []byte) error {
	minor := byte(binary.LittleEndian.Uint32(module[4:]) >> 8)
	command := exec.Command("spirv-val", "--target-env", environments[minor], "-")
	command.Stdin = bytes.NewReader(module)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("spirv-val: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}
