package spirv

import (
	"slices"
	"strings"
	"testing"
)

func TestHexadecimalModules(t *testing.T) {
	want := []uint32{Magic, Version10, 0, 0xAB, 0}
	for _, text := range []string{
		"0x07230203,0x00010000,0x00000000,0x000000ab,0x00000000,\n",
		"\uFEFF 0X7230203, 0X10000,\r\n0X0, 0XAB, 0X0",
		"x03022307 x00000100 x0 xab000000 x0",
		"07230203 00010000 00000000 000000ab 00000000",
		"030223070000010000000000ab00000000000000",
		"07 23 02 03 00 01 00 00 00 00 00 00 00 00 00 ab 00 00 00 00",
		"0x3,0x2,0x23,0x7,0x0,0x0,0x1,0x0,0x0,0x0,0x0,0x0,0xab,0x0,0x0,0x0,0x0,0x0,0x0,0x0",
	} {
		if got, err := Parse(nil, []byte(text)); err != nil || got.BigEndian || !slices.Equal(got.Words, want) {
			t.Errorf("%q: got %x, %v", text, got.Words, err)
		}
	}
	for text, want := range map[string]string{
		"0x07230203, 0x1000g":   `"0x1000g"`,
		"0x03, 0x02, 0x2307":    `"0x2307"`,
		"07230203 10000":        `"10000"`,
		"0x07230203, 0x10000":   "cut short",
		"32 bottles, or fewer.": "text",
	} {
		if _, err := Parse(nil, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
