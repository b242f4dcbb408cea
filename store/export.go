package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// An export is exportMagic and then one zstd stream of records, each after its
// length. A length of zero ends it, so that an export cut short is noticed.
const (
	exportPrefix = "spvd export "
	exportMagic  = exportPrefix + "1\n"
)

// Export writes all entries to w as one compressed stream, and returns their number.
func (s *Store) Export(ctx context.Context, w io.Writer) (int64, error) {
	_ = s.Flush() // On a full disk there is still the rest to export.
	if _, err := io.WriteString(w, exportMagic); err != nil {
		return 0, err
	}
	stream, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return 0, err
	}
	var count int64
	err = s.each(ctx, func(key Key, value []byte) error {
		count++
		return writeRecord(stream, newRecord(key, value, codecNone))
	})
	if err == nil {
		err = writeRecord(stream, nil)
	}
	return count, errors.Join(err, stream.Close())
}

// Import adds the entries of an export to those that the store has, and returns
// their number. If the stream is damaged, the entries before the damage stay.
func (s *Store) Import(ctx context.Context, r io.Reader) (int64, error) {
	var magic bytes.Buffer
	if _, err := io.CopyN(&magic, r, int64(len(exportMagic))); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if magic.String() != exportMagic && strings.HasPrefix(magic.String(), exportPrefix) {
		return 0, errors.New("the export has a newer format than this version of spvd reads")
	} else if magic.String() != exportMagic {
		return 0, errors.New("not a cache export of spvd")
	}
	stream, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	var count int64
	for ctx.Err() == nil {
		r, err := readRecord(stream, recordHeader+s.maxImported)
		switch {
		case errors.Is(err, errEndOfExport):
			return count, s.Flush()
		case err != nil:
			return count, fmt.Errorf("export is damaged or cut short after %d entries: %w", count, err)
		case r != nil:
			s.Put(r.key(), r[recordHeader:])
			count++
		}
	}
	return count, ctx.Err()
}

var errEndOfExport = errors.New("end of export")

func writeRecord(w io.Writer, r record) error {
	if err := binary.Write(w, binary.BigEndian, uint32(len(r))); err != nil {
		return err
	}
	_, err := w.Write(r)
	return err
}

// readRecord returns a record whose value is not packed, or nil for one that is longer than limit.
func readRecord(stream io.Reader, limit int64) (record, error) {
	var size uint32
	if err := binary.Read(stream, binary.BigEndian, &size); err != nil {
		return nil, err
	} else if size == 0 {
		return nil, errEndOfExport
	} else if int64(size) > limit {
		_, err := io.CopyN(io.Discard, stream, int64(size))
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(stream, int64(size)))
	if r := record(data); err == nil && (!r.intact() || codec(r[codecOffset]) != codecNone) {
		err = errBadRecord
	}
	return data, err
}
