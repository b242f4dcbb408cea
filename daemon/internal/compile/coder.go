package compile

import (
	"encoding/binary"
	"errors"
	"slices"
)

// coder writes values as lengths and bytes, or reads them back, so that one
// method gives a type's layout in both directions. Unlike JSON it keeps names
// that are not UTF-8, and unlike gob it costs a new process nothing to set up.
type coder struct {
	data    []byte // What has been written, or is left to read.
	reading bool
	damaged bool
}

// usualSize is room for a query without its texts. In a new process, each size of buffer costs two page faults.
const usualSize = 4096

// Message is what travels between the processes of a compile, or is stored.
type Message interface{ code(*coder) }

// Encode returns the bytes of m.
func Encode(m Message) []byte {
	c := coder{data: make([]byte, 0, usualSize)}
	m.code(&c)
	return c.data
}

// Decode fills m from data, to which it then refers.
func Decode(data []byte, m Message) error {
	c := coder{data: data, reading: true}
	if m.code(&c); c.damaged || len(c.data) > 0 {
		return errors.New("the message is damaged")
	} else if query, ok := m.(*Query); ok && query.Unit != nil {
		return query.Unit.finish()
	}
	return nil
}

func number[N ~int | ~int64 | ~uint64](c *coder, n *N) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*n))
	} else if value, size := binary.Varint(c.data); size > 0 {
		*n, c.data = N(value), c.data[size:]
	} else {
		c.damaged = true
	}
}

// length codes the size of something whose every part takes at least a byte.
func (c *coder) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.damaged = true
		return 0
	}
	return n
}

func list[T any](c *coder, items *[]T, each func(*T)) {
	for i := range c.length(len(*items)) {
		if c.damaged {
			return
		} else if c.reading {
			*items = append(*items, *new(T))
		}
		each(&(*items)[i])
	}
}

func optional[T any](c *coder, item **T, code func(*T, *coder)) {
	present := *item != nil
	if c.bool(&present); present {
		if c.reading {
			*item = new(T)
		}
		code(*item, c)
	}
}

func (c *coder) bytes(b *[]byte) {
	if n := c.length(len(*b)); c.reading {
		*b, c.data = c.data[:n:n], c.data[n:]
	} else {
		c.data = append(c.data, *b...)
	}
}

func (c *coder) string(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *coder) strings(s *[]string) { list(c, s, c.string) }

// put writes texts.
func (c *coder) put(texts ...string) {
	for _, text := range texts {
		c.string(&text)
	}
}

func (c *coder) bool(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n != 0
	}
}

func (c *coder) digest(d *Digest) {
	b := d[:]
	if c.bytes(&b); c.reading {
		c.damaged = c.damaged || copy(d[:], b) != len(d)
	}
}

func (k *Compiler) code(c *coder) {
	c.string((*string)(&k.Tool))
	c.digest(&k.ID)
	c.strings(&k.Levels)
	c.strings(&k.Loader)
	for _, stamps := range []*[]Stamped{&k.Files, &k.Beside} {
		list(c, stamps, func(s *Stamped) { s.code(c) })
	}
}

func (s *Stamped) code(c *coder) {
	c.string(&s.Path)
	number(c, &s.Size)
	number(c, &s.Modified)
	number(c, &s.Changed)
	number(c, &s.Device)
	number(c, &s.Number)
	c.bool(&s.Regular)
	c.bool(&s.Folder)
}

func (u *Unit) code(c *coder) {
	u.Compiler.code(c)
	c.strings(&u.Arguments)
	c.string(&u.Dir)
	c.strings(&u.Environment)
	list(c, &u.Files, func(file *File) {
		number(c, &file.Text)
		c.string(&file.Path)
		number(c, &file.Folder)
		list(c, &file.Links, func(link *Link) {
			c.string(&link.Name)
			c.bool(&link.Angled)
			number(c, &link.To)
			number(c, &link.Base)
		})
	})
	if !c.reading && u.Texts != nil {
		size := usualSize
		for _, text := range u.Texts {
			size += len(text)
		}
		c.data = slices.Grow(c.data, size)
	}
	list(c, &u.Texts, c.bytes)
	list(c, &u.Digests, c.digest)
}

func (p *Product) code(c *coder) {
	c.bytes(&p.Module)
	list(c, &p.Routes, func(route *Route) { list(c, (*[]int)(route), func(index *int) { number(c, index) }) })
	c.bytes(&p.Stdout)
	c.bytes(&p.Stderr)
	c.string(&p.Banner)
	number(c, &p.Echo)
	c.bool(&p.CRLF)
	number(c, &p.Took)
}

func (q *Query) code(c *coder) {
	c.string(&q.Source)
	c.string(&q.Output)
	optional(c, &q.Bypass, (*Bypass).code)
	optional(c, &q.Unit, (*Unit).code)
	optional(c, &q.Made, (*Product).code)
	c.bool(&q.Missed)
	c.bool(&q.Optimize)
	c.bool(&q.Paraphrase)
	c.bool(&q.Verify)
	optional(c, &q.Grounds, (*Grounds).code)
}

func (g *Grounds) code(c *coder) {
	c.digest((*Digest)(&g.Label))
	list(c, &g.sought, func(s *sought) {
		c.string(&s.path)
		number(c, &s.size)
		c.digest(&s.digest)
	})
	list(c, &g.twins, func(t *twins) {
		c.string(&t.first)
		c.string(&t.second)
	})
	list(c, &g.places, func(p *place) {
		c.string(&p.path)
		c.string(&p.real)
	})
}

func (p *precedent) code(c *coder) {
	p.grounds.code(c)
	p.compiler.code(c)
	c.string(&p.source)
	for _, file := range []*written{&p.depfile, &p.output} {
		c.string(&file.path)
		c.bytes(&file.content)
	}
	c.bytes(&p.stdout)
	c.bytes(&p.stderr)
}

func (r *Receipt) code(c *coder) {
	c.string(&r.Source)
	c.string(&r.Output)
}

func (b *Bypass) code(c *coder) {
	c.string(&b.Reason)
	c.string(&b.Detail)
}

func (a *Answer) code(c *coder) {
	number(c, &a.Verdict)
	optional(c, &a.Product, (*Product).code)
	c.string((*string)(&a.Cache))
	c.string(&a.Detail)
}
