package project

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// MaxVariants is the most results that a recipe may list for one source, before any are skipped.
const MaxVariants = 4096

type recipeTable struct {
	Match    []string                         `toml:"match"`
	Compile  *[]string                        `toml:"compile"`
	Flags    *[]string                        `toml:"flags"` // Nil is the default, and empty is no passes.
	Defines  map[string][]unstable.RawMessage `toml:"defines"`
	Skip     []map[string]unstable.RawMessage `toml:"skip"`
	Variants map[string][]string              `toml:"variants"`
}

func (p *Project) parseRecipe(key string, table recipeTable) (c *recipe, err error) {
	c = &recipe{}
	if c.match, err = p.parseGlobs(key+".match", table.Match); err != nil {
		return nil, err
	}
	if table.Compile != nil {
		c.command = append([]string{}, *table.Compile...)
		if err := checkCommand(c.command); err != nil {
			return nil, p.errorf(key+".compile", "%w", err)
		}
	} else if len(table.Defines) > 0 {
		return nil, p.errorf(key+".defines", "defines need a compiler: give the recipe a compile")
	}
	if table.Flags != nil {
		c.flags = append([]string{}, *table.Flags...)
		if err := p.checkFlags(key+".flags", c.flags, c.flags); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(table.Variants)) {
		variant, err := p.parseNamed(key+".variants."+name, c, name, table.Variants[name])
		if err != nil {
			return nil, err
		}
		c.named = append(c.named, variant)
	}
	permutations, err := p.parsePermutations(key, table)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, base := range append([]named{{}}, c.named...) {
		for _, permutation := range permutations {
			// A variant's own define pins that macro, and so makes several permutations one.
			if v := c.variant(base, permutation.with(base.defines...)); !listed[v.ID] {
				listed[v.ID], c.variants = true, append(c.variants, v)
			}
		}
	}
	return c, nil
}

func (p *Project) parseNamed(key string, c *recipe, name string, words []string) (named, error) {
	variant := named{name: name}
	if !isWord(name, "_-") {
		return variant, p.errorf(key, "variant %q: a name has only letters, digits, - and _", name)
	}
	for i, word := range words {
		if define, ok := strings.CutPrefix(word, "-D"); !ok {
			variant.flags = append(variant.flags, word)
		} else if c.command == nil {
			return variant, p.errorf(fmt.Sprint(key, ".", i), "%s needs a compiler: give the recipe a compile", word)
		} else if err := checkDefine(define); err != nil {
			return variant, p.errorf(fmt.Sprint(key, ".", i), "%w", err)
		} else {
			variant.defines = variant.defines.with(define)
		}
	}
	return variant, p.checkFlags(key, c.variant(variant, nil).Flags(nil), words)
}

// checkFlags blames the one of the words under key at which flags begin to fail.
func (p *Project) checkFlags(key string, flags, words []string) error {
	err := CheckFlags(flags)
	if err == nil {
		return nil
	}
	for i, flag := range flags {
		if CheckFlags(flags[:i+1]) != nil {
			key = fmt.Sprint(key, ".", slices.Index(words, flag))
			break
		}
	}
	return p.errorf(key, "%w", err)
}

// parsePermutations returns each combination of the recipe's defines that is not skipped.
func (p *Project) parsePermutations(key string, table recipeTable) ([]defines, error) {
	var axes [][]string
	count := 1 + len(table.Variants)
	for _, name := range slices.Sorted(maps.Keys(table.Defines)) {
		key := key + ".defines." + name
		var axis []string
		for _, value := range table.Defines[name] {
			define, err := spellDefine(name, value)
			if err != nil {
				return nil, p.errorf(key, "%w", err)
			}
			axis = append(axis, define)
		}
		if axes, count = append(axes, axis), count*len(axis); count == 0 {
			return nil, p.errorf(key, "%s has no values", name)
		} else if count > MaxVariants {
			return nil, p.errorf(key, "the recipe makes more than the limit of %d results of each source", MaxVariants)
		}
	}
	all := combinations(axes)
	for i, values := range table.Skip {
		key := fmt.Sprint(key, ".skip.", i)
		var skipped defines
		for name, value := range values {
			define, err := spellDefine(name, value)
			if err != nil {
				return nil, p.errorf(key, "%w", err)
			} else if !slices.Contains(slices.Concat(axes...), define) {
				return nil, p.errorf(key, "%s is not among the recipe's defines", define)
			}
			skipped = skipped.with(define)
		}
		if all = slices.DeleteFunc(all, func(d defines) bool { return slices.Equal(d.with(skipped...), d) }); len(all) == 0 {
			return nil, p.errorf(key, "skip leaves no permutation")
		}
	}
	return all, nil
}

// spellDefine takes a value of any simple type. A preprocessor reads true as 0, so that becomes 1.
func spellDefine(name string, value unstable.RawMessage) (string, error) {
	text, document := string(value), append([]byte("value = "), value...)
	var quoted struct{ Value string }
	var whole struct{ Value int64 }
	var fraction struct{ Value float64 }
	switch {
	case text == "true":
		text = "1"
	case text == "false":
		text = "0"
	case toml.Unmarshal(document, &quoted) == nil:
		text = quoted.Value
	case toml.Unmarshal(document, &whole) == nil:
		text = strconv.FormatInt(whole.Value, 10)
	case toml.Unmarshal(document, &fraction) == nil:
		text = strings.ReplaceAll(text, "_", "")
	default:
		return "", errors.New(name + ": a value is a number, a string, true or false")
	}
	if strings.Contains(name, "=") {
		name = strconv.Quote(name) // For checkDefine to refuse.
	}
	return name + "=" + text, checkDefine(name + "=" + text)
}
