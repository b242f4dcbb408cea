package project

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// defines are macros as NAME=VALUE or NAME, in the order of their names and each name once.
type defines []string

func defineName(define string) string {
	name, _, _ := strings.Cut(define, "=")
	return name
}

// isWord tells whether text has only ASCII letters, digits and the given signs, and is not empty.
func isWord(text, signs string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
	})
}

func checkDefine(define string) error {
	if name := defineName(define); !isWord(name, "_") || unicode.IsDigit(rune(name[0])) {
		return fmt.Errorf("define %q: a name has only letters, digits and _, and no digit first", define)
	} else if !utf8.ValidString(define) || strings.ContainsFunc(define, unicode.IsControl) {
		return fmt.Errorf("define %q: a value is one line of text", define)
	}
	return nil
}

// with returns d and more. The last define of a name wins, as it does for a compiler.
func (d defines) with(more ...string) defines {
	d = slices.Clone(d)
	for _, define := range more {
		if i, found := d.find(defineName(define)); found {
			d[i] = define
		} else {
			d = slices.Insert(d, i, define)
		}
	}
	return d
}

func (d defines) find(name string) (int, bool) {
	return slices.BinarySearchFunc(d, name, func(define, name string) int { return strings.Compare(defineName(define), name) })
}

// label spells the defines for people and for parseLabel. No part looks like a variant's name.
func (d defines) label() string {
	var parts []string
	for _, define := range d {
		if strings.Contains(define, " ") {
			define = strconv.Quote(define)
		} else if !strings.Contains(define, "=") {
			define = "+" + define
		}
		parts = append(parts, define)
	}
	return strings.Join(parts, " ")
}

func parseLabel(label string) (d defines, ok bool) {
	for rest := label; rest != ""; rest = strings.TrimPrefix(rest, " ") {
		part, err := strconv.QuotedPrefix(rest)
		define, _ := strconv.Unquote(part)
		if err != nil {
			part, _, _ = strings.Cut(rest, " ")
			define = strings.TrimPrefix(part, "+")
		}
		if checkDefine(define) != nil {
			return nil, false
		}
		d, rest = d.with(define), rest[len(part):]
	}
	return d, d.label() == label
}

// suffix spells the defines for a file's name, as in ".LIGHTS-4.SHADOWS-1".
// Where that would be too long, or not a name on every system, it is their hash.
func (d defines) suffix() string {
	const longest = 120
	parts := []string{""}
	for _, define := range d {
		parts = append(parts, strings.Replace(define, "=", "-", 1))
	}
	suffix := strings.Join(parts, ".")
	if len(suffix) > longest || suffix != "" && !isWord(suffix, "_.+-") {
		return fmt.Sprintf(".%016x", xxhash.Sum64String(d.label()))
	}
	return suffix
}

// combinations returns every way to take one define from each axis.
func combinations(axes [][]string) []defines {
	all := []defines{nil}
	for _, axis := range axes {
		var longer []defines
		for _, d := range all {
			for _, define := range axis {
				longer = append(longer, d.with(define))
			}
		}
		all = longer
	}
	return all
}
