// Package boltscan reads a bbolt file that may be damaged. bbolt trusts its pages: a wrong one
// can send it round a cycle, or make it allocate without end, where no recover reaches. So a
// file is scanned before bbolt sees it.
//
// The package serves spvd's store and state, and is not a promised API.
package boltscan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// ErrDamaged is wrapped by the error for a file that bbolt must not write to.
var ErrDamaged = errors.New("damaged file")

// bbolt's format, which is in the byte order of the machine.
const (
	magic, version = 0xED0CDAED, 2

	headerSize  = 16 // Of a page: its number, type, count of elements, and count of further pages.
	elementSize = 16
	bucketSize  = 16 // Of a bucket's value, before the page that a small one has inline.
	metaSize    = 64

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	bucketElement                      = 0x01

	maxDepth = 64
)

var u16, u32, u64 = binary.NativeEndian.Uint16, binary.NativeEndian.Uint32, binary.NativeEndian.Uint64

// Scan calls visit for every row of every top-level bucket that sound pages lead to, in order.
// The slices are valid only during the call. A row that is a bucket has a nil value, and its
// own pages are not read: IsLeaf checks one. Scan goes on past damage, and then reports it.
func Scan(path string, visit func(bucket string, key, value []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	m, found := readMeta(file)
	if !found {
		return fmt.Errorf("%w: no valid header", ErrDamaged)
	}
	s := &scanner{file: file, pageSize: m.pageSize, taken: make([]bool, min(m.pages, uint64(info.Size())/m.pageSize))}
	if uint64(len(s.taken)) < m.pages {
		s.fail("cut short")
	}
	s.tree(m.root, 0, func(name, bucket []byte, isBucket bool) {
		if !isBucket {
			s.fail("a row outside the buckets")
			return
		}
		table := string(name)
		s.bucket(bucket, func(key, value []byte, isBucket bool) {
			if !isBucket {
				visit(table, key, value)
			} else if s.nested(value) {
				visit(table, key, nil)
			}
		})
	})
	s.freelist(m.freelist)
	return s.err
}

// IsLeaf tells whether a page of file is a leaf with one row that is no bucket, and with further pages for at most size bytes.
func IsLeaf(file io.ReaderAt, page uint64, pageSize int, size int64) bool {
	var head [headerSize + elementSize]byte
	if _, err := file.ReadAt(head[:], int64(page)*int64(pageSize)); err != nil {
		return false
	}
	further, row := int64(u32(head[12:]))*int64(pageSize), head[headerSize:]
	end := headerSize + int64(u32(row[4:])) + int64(u32(row[8:])) + int64(u32(row[12:]))
	return u64(head[:]) == page && u16(head[8:]) == leafPage && u16(head[10:]) == 1 &&
		further <= size && u32(row) == 0 && end <= int64(pageSize)+further
}

type meta struct{ pageSize, root, freelist, pages, transaction uint64 }

// readMeta returns the later of the two headers that is whole, as bbolt does.
func readMeta(file io.ReaderAt) (meta, bool) {
	first, found := metaAt(file, 0)
	for size := uint64(1 << 10); size <= 1<<24; size *= 2 {
		if found && size != first.pageSize {
			continue
		}
		if second, ok := metaAt(file, size); ok && (!found || second.transaction > first.transaction) {
			return second, true
		}
	}
	return first, found
}

func metaAt(file io.ReaderAt, offset uint64) (meta, bool) {
	var b [metaSize]byte
	_, err := file.ReadAt(b[:], int64(offset)+headerSize)
	sum := fnv.New64a()
	sum.Write(b[:56])
	m := meta{uint64(u32(b[8:])), u64(b[16:]), u64(b[32:]), u64(b[40:]), u64(b[48:])}
	return m, err == nil && u32(b[:]) == magic && u32(b[4:]) == version && u64(b[56:]) == sum.Sum64() && m.pageSize >= 1<<10
}

type scanner struct {
	file     io.ReaderAt
	pageSize uint64
	taken    []bool // By page. Each has one use, so no walk is longer than the file.
	err      error
}

type rowVisitor func(key, value []byte, isBucket bool)

func (s *scanner) fail(cause string) bool {
	if s.err == nil {
		s.err = fmt.Errorf("%w: %s", ErrDamaged, cause)
	}
	return false
}

func (s *scanner) take(page uint64) bool {
	if page < 2 || page >= uint64(len(s.taken)) || s.taken[page] {
		return s.fail("a page is missing, or used twice")
	}
	s.taken[page] = true
	return true
}

// read returns a page with those that continue it, or nil.
func (s *scanner) read(page uint64) []byte {
	const longest = 64 << 20 // Far more than the rows of a page, or a free list, ever take.
	if !s.take(page) {
		return nil
	}
	data := make([]byte, s.pageSize)
	if _, err := s.file.ReadAt(data, int64(page*s.pageSize)); err != nil || u64(data) != page || uint64(u32(data[12:])) > longest/s.pageSize {
		s.fail("a bad page header")
		return nil
	}
	further := uint64(u32(data[12:]))
	for i := range further {
		if !s.take(page + 1 + i) {
			return nil
		}
	}
	data = append(data, make([]byte, further*s.pageSize)...)
	if _, err := s.file.ReadAt(data[s.pageSize:], int64((page+1)*s.pageSize)); err != nil {
		s.fail("an unreadable page")
		return nil
	}
	return data
}

func (s *scanner) tree(page uint64, depth int, visit rowVisitor) {
	data := s.read(page)
	if data == nil {
		return
	}
	if u16(data[8:]) != branchPage {
		s.leaf(data, visit)
		return
	}
	count := int(u16(data[10:]))
	if count == 0 || depth == maxDepth || headerSize+count*elementSize > len(data) {
		s.fail("a bad branch")
		return
	}
	var last []byte
	for i := range count {
		element := data[headerSize+i*elementSize:]
		if uint64(u32(element))+uint64(u32(element[4:])) > uint64(len(element)) {
			s.fail("a key outside its page")
			continue
		}
		// bbolt finds a row by these keys, so each must part its subtree from the one before.
		bound := element[u32(element):][:u32(element[4:])]
		if bytes.Compare(last, bound) >= 0 {
			s.fail("a wrong key in a branch")
		}
		s.tree(u64(element[8:]), depth+1, func(key, value []byte, isBucket bool) {
			if last = key; bytes.Compare(bound, key) > 0 {
				s.fail("a wrong key in a branch")
			}
			visit(key, value, isBucket)
		})
	}
}

func (s *scanner) leaf(data []byte, visit rowVisitor) bool {
	if len(data) < headerSize || u16(data[8:]) != leafPage || headerSize+int(u16(data[10:]))*elementSize > len(data) {
		return s.fail("a bad leaf")
	}
	sound := true
	var previous []byte
	for i := range int(u16(data[10:])) {
		element := data[headerSize+i*elementSize:]
		start, keySize, valueSize := uint64(u32(element[4:])), uint64(u32(element[8:])), uint64(u32(element[12:]))
		if start+keySize+valueSize > uint64(len(element)) {
			sound = s.fail("a row outside its page")
			continue
		}
		key := element[start:][:keySize]
		if bytes.Compare(previous, key) >= 0 {
			sound = s.fail("rows out of order")
		}
		previous = key
		visit(key, element[start+keySize:][:valueSize], u32(element)&bucketElement != 0)
	}
	return sound
}

func (s *scanner) bucket(value []byte, visit rowVisitor) bool {
	switch {
	case len(value) < bucketSize:
		return s.fail("a bad bucket")
	case u64(value) == 0:
		return s.leaf(value[bucketSize:], visit)
	}
	s.tree(u64(value), 0, visit)
	return true
}

// nested checks what can be known of a bucket without reading another page.
func (s *scanner) nested(value []byte) bool {
	if len(value) >= bucketSize && u64(value) != 0 {
		return s.take(u64(value))
	}
	return s.bucket(value, func(_, _ []byte, _ bool) {})
}

func (s *scanner) freelist(page uint64) {
	data := s.read(page)
	if data == nil {
		return
	}
	count, ids := uint64(u16(data[10:])), data[headerSize:]
	if count == 0xFFFF { // The true count comes first.
		count, ids = u64(ids), ids[8:]
	}
	if u16(data[8:]) != freelistPage || count > uint64(len(ids)/8) {
		s.fail("a bad free list")
		return
	}
	for i := range count {
		s.take(u64(ids[8*i:]))
	}
}
