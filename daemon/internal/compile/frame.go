package compile

import (
	"encoding/binary"
	"errors"
	"io"
)

// A worker's standard output and error are one pipe, so whatever a library prints
// there spoils a frame's mark. The real program then runs, and prints it too.
const frameMark = "\x00spvd\x00\x00\x01"

// The ways in which a worker keeps a compiler resident. Its first argument names one.
const (
	ByLibrary = "library" // It loads libshaderc or libglslang.
	ByPipes   = "pipes"   // It feeds one run of glslc through named pipes.
)

// WorkerLife is how many units a worker compiles before another takes its place, which bounds any leak.
const WorkerLife = 1000

// WriteFrame sends a message behind its length.
func WriteFrame(w io.Writer, m Message) error {
	c := coder{data: append(append(make([]byte, 0, usualSize), frameMark...), 0, 0, 0, 0)}
	head := len(c.data)
	m.code(&c)
	binary.LittleEndian.PutUint32(c.data[len(frameMark):], uint32(len(c.data)-head))
	_, err := w.Write(c.data)
	return err
}

// ReadFrame receives what WriteFrame sent.
func ReadFrame(r io.Reader, m Message) error {
	head := make([]byte, len(frameMark)+4)
	if _, err := io.ReadFull(r, head); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(head[len(frameMark):])
	if string(head[:len(frameMark)]) != frameMark || size > maxOutput {
		return errors.New("it printed something")
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	return Decode(data, m)
}
