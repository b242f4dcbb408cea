// Package shelf lets a client take an answer that the daemon has given before, without waking it.
// Two processes that wait for each other cost a fifth of a hit.
//
// The daemon puts its answers in one file. A client that takes one leaves a receipt in
// another, by which the daemon counts it later. Both files last only as long as the daemon,
// and whatever is wrong with them sends the client to the socket.
package shelf

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/spvd/spvd/client/files"
)

const (
	answersName  = "spvd-shelf"
	receiptsName = "spvd-receipts"
)

// The file of answers is a table of slots, and then records. A slot has the place and size of
// the last record whose label falls into it. A record is a checksum, a label and an answer.
// Readers take no lock: the checksum tells them of a record that has changed meanwhile.
const (
	slotSize   = 8
	tableSize  = slotSize << 16
	sumSize    = 8
	headSize   = sumSize + len(Label{})
	maxSize    = 256 << 20
	maxAnswers = 20_000
)

// Label is a hash of the question. The shelf has the last answer to each.
type Label [32]byte

func (l Label) slot() int64 { return slotSize * int64(binary.LittleEndian.Uint16(l[:])) }

type checksum [sumSize]byte

// Counter counts one use of an answer, given the receipt.
type Counter func(receipt []byte)

// Shelf is the daemon's side. It is safe for concurrent use.
type Shelf struct {
	mu         sync.Mutex
	answers    *os.File
	end, limit int64
	// counters has one for each record's checksum, and former for those that a client may have taken just before they went.
	counters, former map[checksum]Counter

	collecting sync.Mutex
	receipts   *os.File
}

// Open makes an empty shelf of at most limit bytes in the folder that the caller is the daemon of.
// After an error the shelf can still be used, and keeps nothing.
func Open(dir string, limit int64) (*Shelf, error) {
	s := &Shelf{end: tableSize, counters: map[checksum]Counter{}}
	if !Supported || limit <= tableSize {
		return s, nil
	}
	var failures [3]error
	s.answers, failures[0] = createAnew(filepath.Join(dir, answersName))
	s.receipts, failures[1] = createAnew(filepath.Join(dir, receiptsName))
	failures[2] = errors.Join(s.receipts.Truncate(firstReceipt), lock(s.answers))
	err := errors.Join(failures[:]...)
	if err == nil {
		s.limit = min(limit, maxSize)
	}
	return s, err
}

func createAnew(path string) (*os.File, error) {
	_ = os.Remove(path) // If it stays, the next call says so.
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

// Put offers an answer to clients. A shelf that is full starts again, empty.
func (s *Shelf) Put(label Label, answer []byte, count Counter) {
	size := int64(headSize + len(answer))
	if tableSize+size > s.limit {
		return
	}
	record := append(append(make([]byte, sumSize, size), label[:]...), answer...)
	binary.LittleEndian.PutUint64(record, xxhash.Sum64(record[sumSize:]))

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end+size > s.limit || len(s.counters) == maxAnswers {
		s.empty()
	}
	if _, err := s.answers.WriteAt(record, s.end); err == nil {
		_, _ = s.answers.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(s.end<<32|size)), label.slot())
		s.end, s.counters[checksum(record)] = s.end+size, count
	}
}

// Clear takes back every answer.
func (s *Shelf) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.counters) > 0 {
		s.empty()
	}
}

func (s *Shelf) empty() {
	s.counters, s.former = map[checksum]Counter{}, s.counters
	if s.end = tableSize; s.answers.Truncate(0) != nil {
		s.answers.Close() // That ends the lock, and clients leave such a shelf alone.
	}
}

// Close counts the last receipts, and removes the files.
func (s *Shelf) Close() {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	s.count(s.seal())
	remove(s.answers)
	remove(s.receipts)
}

// remove spares a successor's file, which has the name if the folder was deleted meanwhile.
func remove(file *os.File) {
	defer file.Close()
	if own, err := file.Stat(); err == nil {
		if named, err := os.Lstat(file.Name()); err == nil && os.SameFile(own, named) {
			_ = os.Remove(file.Name())
		}
	}
}

// Take shows the answer under a label to accept, which returns a receipt if it wants it, or nil.
// Unless the result is true, the answer is not counted, and the daemon of dir must be asked, or started.
func Take(dir string, label Label, accept func(answer []byte) (receipt []byte)) bool {
	if !isPrivate(dir) {
		return false
	}
	answers, err := files.Open(filepath.Join(dir, answersName))
	if err != nil {
		return false
	}
	defer answers.Close()
	record := find(answers, label)
	if record == nil || !isLocked(answers) {
		return false
	}
	receipt := accept(record[headSize:])
	return receipt != nil && leave(dir, checksum(record), receipt)
}

// find returns the record that has this label, or nil.
func find(answers *os.File, label Label) []byte {
	var slot [slotSize]byte
	_, err := answers.ReadAt(slot[:], label.slot())
	size, place := int(binary.LittleEndian.Uint32(slot[:])), int64(binary.LittleEndian.Uint32(slot[4:]))
	if err != nil || size < headSize || size > maxSize {
		return nil
	}
	record := make([]byte, size)
	if _, err := answers.ReadAt(record, place); err != nil || Label(record[sumSize:]) != label ||
		binary.LittleEndian.Uint64(record) != xxhash.Sum64(record[sumSize:]) {
		return nil
	}
	return record
}
