package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"slices"
)

// A frame is a length, that many bytes, and the SHA-256 of all the lengths and bytes so far. An empty
// frame is the last. So a backup streams both ways, and no byte is decoded before it is checked.
const (
	lengthBytes   = 4
	maxFrameBytes = 1 << 20
)

var (
	errCutShort = errors.New("it is cut short")
	errDamaged  = errors.New("it is damaged: a checksum does not match")
)

type frameWriter struct {
	to  io.Writer
	sum hash.Hash
}

func newFrameWriter(to io.Writer) *frameWriter { return &frameWriter{to, sha256.New()} }

func (w *frameWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, maxFrameBytes) {
		if err := w.writeFrame(piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *frameWriter) Close() error { return w.writeFrame(nil) }

func (w *frameWriter) writeFrame(data []byte) error {
	frame := make([]byte, 0, lengthBytes+len(data)+sha256.Size)
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(data))), data...)
	w.sum.Write(frame)
	_, err := w.to.Write(w.sum.Sum(frame))
	return err
}

type frameReader struct {
	from    io.Reader
	sum     hash.Hash
	unread  []byte
	ended   bool
	failure error
}

func newFrameReader(from io.Reader) *frameReader { return &frameReader{from: from, sum: sha256.New()} }

func (r *frameReader) Read(into []byte) (int, error) {
	if len(r.unread) == 0 && !r.ended && r.failure == nil {
		r.failure = r.readFrame()
	}
	if r.failure != nil {
		return 0, r.failure
	}
	if r.ended {
		return 0, io.EOF
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *frameReader) readFrame() error {
	var length [lengthBytes]byte
	if _, err := io.ReadFull(r.from, length[:]); err != nil {
		return explainEnd(err)
	}
	size := binary.BigEndian.Uint32(length[:])
	if size > maxFrameBytes {
		return errDamaged
	}
	frame := make([]byte, size+sha256.Size)
	if _, err := io.ReadFull(r.from, frame); err != nil {
		return explainEnd(err)
	}
	r.sum.Write(length[:])
	r.sum.Write(frame[:size])
	if !bytes.Equal(r.sum.Sum(nil), frame[size:]) {
		return errDamaged
	}
	r.unread, r.ended = frame[:size], size == 0
	if r.ended {
		if n, _ := io.ReadFull(r.from, length[:1]); n > 0 {
			return errors.New("it is damaged: something follows its end")
		}
	}
	return nil
}

func explainEnd(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
