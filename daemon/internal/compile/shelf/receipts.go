package shelf

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spvd/spvd/client/files"
)

// Clients append their receipts, each behind its size and the checksum of its record. One that ends past receiptsEnd is void, and
// its client asks the daemon instead. So the daemon needs no lock, which a stopped client could hold
// for ever: it pads the file to that size, reads it, and cuts it back. Each answer is counted once.
const (
	firstReceipt = 1 // After a file is cut to nothing, ext4 makes the next writer flush it.
	receiptsEnd  = 2 << 20
)

// leave tells whether the daemon will get the receipt.
func leave(dir string, sum checksum, receipt []byte) bool {
	file, err := files.OpenFile(filepath.Join(dir, receiptsName), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	size := binary.LittleEndian.AppendUint32(nil, uint32(len(sum)+len(receipt)))
	if _, err := file.Write(slices.Concat(size, sum[:], receipt)); err != nil {
		return false
	}
	end, err := file.Seek(0, io.SeekCurrent)
	return err == nil && end <= receiptsEnd
}

// Collect counts the new receipts in order, and tells whether there were any.
// When it returns, all that were left before the call are counted.
func (s *Shelf) Collect() bool {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	if info, err := s.receipts.Stat(); err != nil || info.Size() == firstReceipt {
		return false
	}
	receipts := s.seal()
	if s.receipts.Truncate(firstReceipt) != nil {
		s.receipts.Close() // It stays sealed, and is not read twice.
	}
	s.count(receipts)
	return len(receipts) > 0
}

func (s *Shelf) count(receipts [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, receipt := range receipts {
		sum := checksum(receipt)
		if count := s.counters[sum]; count != nil {
			count(receipt[sumSize:])
		} else if count := s.former[sum]; count != nil {
			count(receipt[sumSize:])
		}
	}
}

// seal makes any further receipt void, and returns those that are not, with their checksums.
func (s *Shelf) seal() (receipts [][]byte) {
	_ = s.receipts.Truncate(receiptsEnd) // At worst, a hit goes uncounted.
	in := bufio.NewReader(io.NewSectionReader(s.receipts, firstReceipt, receiptsEnd-firstReceipt))
	for {
		var length uint32
		if binary.Read(in, binary.LittleEndian, &length) != nil || length < sumSize || length > receiptsEnd {
			return receipts
		}
		receipt := make([]byte, length)
		if _, err := io.ReadFull(in, receipt); err != nil {
			return receipts
		}
		receipts = append(receipts, receipt)
	}
}
