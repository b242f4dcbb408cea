package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

// Values that end in the same body share it. The first entry to be written holds the body,
// and later ones borrow it. Both kinds of record begin with the body's name.
type role uint8

const (
	plain    role = iota
	holder        // Its record has the whole value.
	borrower      // Its record has what comes before the body.
)

// minSharedBody is the size below which a name would save too little.
const minSharedBody = 128

// A bodyName is the SHA-256 of a body, and its length.
type bodyName [sha256.Size + 4]byte

func nameBody(body []byte) bodyName {
	sum := sha256.Sum256(body)
	return bodyName(binary.BigEndian.AppendUint32(sum[:], uint32(len(body))))
}

func (n bodyName) slot() slot { return slot(binary.BigEndian.Uint64(n[:])) }

func (n bodyName) size() int { return int(binary.BigEndian.Uint32(n[sha256.Size:])) }

// pack returns the records of those puts that are to be kept, and their entries, which lack ids.
func (s *Store) pack(puts []put) (entries []entry, records []record) {
	last := make(map[slot]int, len(puts)) // An entry that is about to be replaced lends nothing.
	for i, p := range puts {
		last[p.key.slot()] = i
	}
	held := map[slot]bool{} // The bodies that this batch brings.
	for i, p := range puts {
		e, body := entry{slot: p.key.slot()}, p.value
		if s.bodyOf != nil {
			body = s.bodyOf(p.value)
		}
		var r record
		if last[e.slot] != i || len(body) < minSharedBody {
			r = newRecord(p.key, p.value, codecS2)
		} else {
			name := nameBody(body)
			e.body = name.slot()
			s.mu.Lock()
			lender, stored := s.index.useHolder(e.body)
			s.mu.Unlock()
			_, replaced := last[lender.slot]
			if held[e.body] || stored && !replaced {
				e.role, r = borrower, packRecord(p.key, codecBorrower, name[:], p.value[:len(p.value)-len(body)])
			} else {
				e.role, r = holder, packRecord(p.key, codecHolder, name[:], p.value)
			}
		}
		if e.size = uint32(len(r)); int64(len(r)) <= s.maxSize/4 {
			entries, records = append(entries, e), append(records, r)
			if e.role == holder {
				held[e.body] = true
			}
		}
	}
	return entries, records
}

// A piece is what one record on disk holds.
type piece struct {
	put
	body bodyName
}

func (r record) piece() (p piece, err error) {
	p.key = r.key()
	if c := codec(r[codecOffset]); c != codecHolder && c != codecBorrower {
		p.value, err = r.value()
		return p, err
	}
	named := copy(p.body[:], r[recordHeader:])
	p.value, err = unpackS2(r[recordHeader+named:])
	return p, err
}

// errReplaced means that an entry or its file changed during a read, which may be tried again.
var errReplaced = errors.New("the entry was replaced")

// readPut returns the key and the whole value of e, and drops what it finds damaged.
func (s *Store) readPut(f *file, e entry) (put, error) {
	blame := func(e entry, err error) (put, error) {
		if !s.dropDamaged(f, e, err) {
			err = errReplaced
		}
		return put{}, err
	}
	p, err := read(f, e, record.piece)
	if err != nil {
		return blame(e, err)
	} else if e.role != borrower {
		return p.put, nil
	}

	s.mu.Lock()
	lenderSlot, held := s.index.holders[e.body]
	lender := s.index.entries[lenderSlot]
	s.mu.Unlock()
	if !held {
		return blame(e, errBadRecord)
	}
	whole, err := read(f, lender, record.piece)
	if err != nil {
		s.dropDamaged(f, lender, err)
		return put{}, errReplaced
	} else if whole.body != p.body || len(whole.value) < p.body.size() {
		return blame(e, errBadRecord)
	}
	return put{p.key, append(p.value, whole.value[len(whole.value)-p.body.size():]...)}, nil
}
